package gpuaudit;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.NullMarked;
import org.junit.jupiter.api.Test;

/** One direction: collect, judge, render. docs/architecture.md has the layers. */
class ArchitectureTest {
  private static final JavaClasses PRODUCT =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages("gpuaudit");
  private static final String[] COLLECTORS = {
    "gpuaudit.gpu",
    "gpuaudit.cgroup",
    "gpuaudit.probe",
    "gpuaudit.scheduler..",
    "gpuaudit.config",
    "gpuaudit.demo",
    "gpuaudit.fleet"
  };

  @Test
  void layersLookOnlyDownwards() {
    layeredArchitecture()
        .consideringOnlyDependenciesInLayers()
        .ensureAllClassesAreContainedInArchitecture()
        .layer("cli")
        .definedBy("gpuaudit.cli")
        .layer("audit")
        .definedBy("gpuaudit.audit..")
        .layer("collectors")
        .definedBy(COLLECTORS)
        .layer("rules")
        .definedBy("gpuaudit.rules", "gpuaudit.compare")
        .layer("report")
        .definedBy("gpuaudit.report")
        .layer("host")
        .definedBy("gpuaudit.host")
        .layer("bpf")
        .definedBy("gpuaudit.bpf")
        .layer("model")
        .definedBy("gpuaudit.model")
        .whereLayer("audit")
        .mayOnlyAccessLayers("collectors", "rules", "host", "model")
        .whereLayer("collectors")
        .mayOnlyAccessLayers("host", "bpf", "model")
        .whereLayer("rules")
        .mayOnlyAccessLayers("bpf", "model")
        .whereLayer("report")
        .mayOnlyAccessLayers("model")
        .whereLayer("host")
        .mayOnlyAccessLayers("model")
        .whereLayer("bpf")
        .mayOnlyAccessLayers("model")
        .whereLayer("model")
        .mayNotAccessAnyLayer()
        .check(PRODUCT);
  }

  @Test
  void collectorsAndSchedulersKnowNothingOfEachOther() {
    slices()
        .matching("gpuaudit.(*)..")
        .that(
            com.tngtech.archunit.base.DescribedPredicate.describe(
                "collect",
                slice ->
                    List.of("gpu", "cgroup", "probe", "scheduler", "config", "demo", "fleet")
                        .contains(slice.getNamePart(1))))
        .should()
        .notDependOnEachOther()
        .check(PRODUCT);
    slices().matching("gpuaudit.scheduler.(*)").should().notDependOnEachOther().check(PRODUCT);
    slices().matching("gpuaudit.(**)").should().beFreeOfCycles().check(PRODUCT);
  }

  @Test
  void onlyHostTouchesFilesOrStartsPrograms() {
    noClasses()
        .that()
        .resideOutsideOfPackages("gpuaudit.host", "gpuaudit.cli")
        .should()
        .dependOnClassesThat()
        .belongToAnyOf(
            Files.class,
            File.class,
            FileInputStream.class,
            FileOutputStream.class,
            ProcessBuilder.class)
        .check(PRODUCT);
  }

  @Test
  void rulesNeverReadTheClock() {
    noClasses()
        .that()
        .resideInAnyPackage("gpuaudit.rules", "gpuaudit.compare", "gpuaudit.bpf", "gpuaudit.model")
        .should()
        .dependOnClassesThat()
        .belongToAnyOf(System.class, Instant.class, Path.class)
        .check(PRODUCT);
  }

  @Test
  void everyPackageIsNullMarked() {
    assertThat(PRODUCT)
        .isNotEmpty()
        .allMatch(type -> type.getPackage().isAnnotatedWith(NullMarked.class));
  }
}
