package gpuaudit.node.process;

import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The modules that PAM runs for a service, with its includes followed.
 *
 * @param modules in their order
 */
public record PamStack(List<Step> modules) {
  private static final Path DIRECTORY = Path.of("/etc/pam.d");
  private static final int DEEPEST = 8;

  /** A line as far as its module, or pam_access's file. Other arguments may hold a password. */
  private static final Pattern LINE =
      Pattern.compile(
          "(?im)^\\h*(?:@include|-?(account|session)\\h+(\\[[^]\\n]*]|\\w+))\\h+([^\\s#]+)"
              + "(?:(?<=pam_access\\.so)[^#\\n]*?\\haccessfile=([^\\s#]+))?");

  /**
   * One line.
   *
   * @param type "account" or "session"
   * @param control such as "required"
   * @param name the module's file, without its directory
   * @param accessFile the table that pam_access is told to read
   */
  public record Step(String type, String control, String name, @Nullable String accessFile) {}

  /** Nothing if the service has no file, or it can't be read. */
  public static Optional<PamStack> of(Host host, String service) {
    List<Step> modules = steps(host, service, 0);
    return modules.isEmpty() ? Optional.empty() : Optional.of(new PamStack(modules));
  }

  private static List<Step> steps(Host host, String file, int depth) {
    List<Step> steps = new ArrayList<>();
    Matcher line =
        LINE.matcher(
            depth > DEEPEST
                ? ""
                : host.ifReadable(DIRECTORY.resolve(file), Excerpt.matching(LINE)).orElse(""));
    while (line.find()) {
      if (line.group(1) == null) {
        steps.addAll(steps(host, line.group(3), depth + 1));
        continue;
      }
      String type = line.group(1).toLowerCase(Locale.ROOT);
      String control = line.group(2).toLowerCase(Locale.ROOT);
      if (control.equals("include") || control.equals("substack")) {
        steps(host, line.group(3), depth + 1).stream()
            .filter(step -> step.type.equals(type))
            .forEach(steps::add);
      } else {
        steps.add(new Step(type, control, line.group(3).replaceFirst(".*/", ""), line.group(4)));
      }
    }
    return steps;
  }

  public boolean has(String type, String module) {
    return modules.stream().anyMatch(step -> step.type.equals(type) && step.name.equals(module));
  }
}
