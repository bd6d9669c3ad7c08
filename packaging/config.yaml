# An example of /etc/gpu-audit/config.yaml. Every part is optional. It must be root's, and writable
# by no other.

# The first entry that fits the host counts.
expect:
  - hosts: gpu[001-064]
    gpus: 8
    mig: 0
    scheduler: slurm
  - hosts: mig[01-04]
    gpus: 8
    mig: 56
  - hosts: login[1-2],cpu[001-200]
    gpus: 0

# Outside jobs, these are no findings. * stands for any text.
exempt:
  users: [operator1]
  groups: [hpc-staff]
  cgroups: [/monitoring.slice]
  units: [telegraf.service]
  containers: [gpu-dashboard]
  pods: [calico-system/*]

# These cards are left out of the audit.
ignore:
  - hosts: viz[1-4]
    gpus: ["0000:c1:00.0"]

# What `check` and `watch` keep. Or: history: off
history:
  days: 120
  megabytes: 50
  # For nodes without a disk. Each gets a directory of its own below this one.
  # directory: /shared/gpu-audit

# With off, `watch` attaches no program, and sees an open only at its next audit.
watch:
  opens: on

# Saved reports name users and jobs. Besides their owner, this group may read them.
report-group: nagios

severity:
  side-door: warning

waivers:
  - rule: gpu-leak
    hosts: gpu014
    gpus: ["0000:01:00.0"]
    reason: The display card is left out of Slurm until it is removed.
    expires: 2027-03-31
