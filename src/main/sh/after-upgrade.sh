#!/bin/sh
# The packages run this once their files are in place.

# A watch that is running still has the old release's code.
[ ! -d /run/systemd/system ] ||
  { systemctl daemon-reload && systemctl try-restart gpu-audit-watch.service; }

# 0.1.0 left its report readable by all. Saving it again makes it private, and gives monitoring the
# summary that it would otherwise lack until the next audit.
report=/run/gpu-audit/last.json
case $(stat -c %A $report 2>/dev/null) in
-??????r??) /usr/bin/gpu-audit report $report --output $report >/dev/null ;;
esac
exit 0
