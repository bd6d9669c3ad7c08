package gpuaudit.scheduler.pbs;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import gpuaudit.host.Json;
import gpuaudit.text.Glob;
import java.io.IOException;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HostRulesTest {
  private static final HostRules RULES = new HostRules("gpu14", "a100");

  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          "enabled": true, "exclude_hosts": [], "run_only_on_hosts": [] |
          "enabled": true, "exclude_hosts": ["gpu1", "cpu*"]            |
          "enabled": true, "exclude_hosts": ["gpu1?"]                   | exclude_hosts
          "enabled": true, "run_only_on_hosts": ["gpu[0-1]*"]           |
          "enabled": true, "run_only_on_hosts": ["gpu14.example.org"]   | run_only_on_hosts
          "enabled": true, "exclude_vntypes": ["no_cgroups"]            |
          "enabled": true, "exclude_vntypes": ["a*"]                    | exclude_vntypes
          "include_hosts": ["gpu*"]                                     |
          "enabled": false, "include_hosts": ["cpu*"]                   | enabled
          "enabled": true, "exclude_hosts": ["*"], "include_hosts": ["gpu14"] |
          "include_hosts": ["*"], "run_only_on_hosts": ["cpu*"]         | run_only_on_hosts
          "enabled": "host in: cpu1, gpu*"                              |
          "enabled": "host in: cpu*"                                    | enabled
          "enabled": " Host Not In : gpu14"                             | enabled
          "enabled": "host not in: cpu*", "exclude_hosts": ["cpu1"]     |
          "enabled": "vntype in: a100,h100"                             |
          "enabled": "vntype not in: a100"                              | enabled
          "enabled": "false"                                            |
          "enabled": "true", "exclude_hosts": ["cpu1"]                  | enabled
          "enabled": 0                                                  | enabled
          "enabled": null                                               | enabled
          "allow": []                                                   | enabled
          """)
  void aSectionIsReadAsTheHookReadsIt(String fields, String key) throws IOException {
    JsonNode section = Json.parse("{" + fields + "}", "test");

    assertThat(RULES.disabledBy(section, false)).isEqualTo(Optional.ofNullable(key));
    assertThat(new HostRules("somehost1", "a100").disabledBy(RULES.used(section), false))
        .isEqualTo(Optional.ofNullable(key));
    assertThat(RULES.used(section).toString()).doesNotContain("gpu", "cpu");
  }

  @Test
  void theWholeHookIsOnUnlessItSaysOtherwise() throws IOException {
    assertThat(RULES.disabledBy(Json.parse("{}", "test"), true)).isEmpty();
    assertThat(RULES.disabledBy(Json.parse("{\"enabled\": false}", "test"), true))
        .contains("enabled");
  }

  @ParameterizedTest
  @CsvSource({
    "*,true",
    "gpu14*,true",
    "g*1*4,true",
    "GPU14,false",
    "gpu?,false",
    "gpu1[!0-3],true",
    "gpu1[!4],false",
    "gpu1[]4],true",
    "gpu1[3-],false",
    "gpu[01-16],false",
    "gpu1[4,false",
    "gpu1.,false",
    "'',false"
  })
  void patternsAreThoseOfFnmatch(String pattern, boolean matches) {
    assertThat(Glob.fnmatch(pattern, "gpu14")).isEqualTo(matches);
  }
}
