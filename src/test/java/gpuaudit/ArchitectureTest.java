package gpuaudit;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import gpuaudit.audit.Schedulers;
import gpuaudit.host.bundle.BundleFile;
import gpuaudit.model.finding.Finding;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.RandomAccessFile;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.util.concurrent.Executors;
import java.util.stream.Stream;
import org.jspecify.annotations.NullMarked;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** One direction, and one door to the host. docs/architecture.md has the picture. */
class ArchitectureTest {
  private static final JavaClasses PRODUCT =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages("gpuaudit");

  /** These are functions from values to values. */
  private static final String PURE =
      "text json evidence findings snapshot attribute reach rules explain compare config render";

  /** These ask whichever host they are given, so they run the same on a replay. */
  private static final String THROUGH_THE_HOST = "collect scan capture who";

  private static String[] packages(String names) {
    return Stream.of(names.split(" "))
        .map(name -> "gpuaudit." + name + "..")
        .toArray(String[]::new);
  }

  @ParameterizedTest(name = "{0} may use {1}")
  @CsvSource({
    "text, text",
    "json, json",
    "evidence, text",
    "findings, text evidence",
    "snapshot, text evidence findings",
    "config, text evidence findings",
    "attribute, text evidence findings snapshot",
    "reach, text evidence",
    "rules, text evidence findings reach",
    "explain, text evidence findings reach",
    "compare, text evidence findings",
    "render, text json evidence findings",
    "host, text json evidence findings snapshot",
    "collect, text evidence findings snapshot host reach.bpf",
    "scan, text evidence findings snapshot host collect attribute reach.bpf rules config"
  })
  void aStepUsesOnlyWhatComesBeforeIt(String step, String allowed) {
    classes()
        .that()
        .resideInAnyPackage(packages(step))
        .should()
        .onlyDependOnClassesThat(
            resideInAnyPackage(packages(step + " " + allowed))
                .or(DescribedPredicate.not(resideInAnyPackage("gpuaudit.."))))
        .check(PRODUCT);
  }

  @Test
  void noPackagesFormACycleAndNoSchedulerKnowsAnother() {
    slices().matching("gpuaudit.(*)..").should().beFreeOfCycles().check(PRODUCT);
    slices()
        .matching("gpuaudit.collect.scheduler.(*)")
        .should()
        .notDependOnEachOther()
        .check(PRODUCT);
    classes()
        .that()
        .resideInAPackage("gpuaudit.collect.scheduler.*")
        .should()
        .onlyHaveDependentClassesThat(
            resideInAnyPackage("gpuaudit.collect.scheduler.*")
                .or(JavaClass.Predicates.equivalentTo(Schedulers.class))
                .or(resideInAnyPackage("gpuaudit.lint")))
        .check(PRODUCT);
    noClasses()
        .that()
        .resideInAPackage("gpuaudit.lint")
        .should()
        .dependOnClassesThat(
            resideInAnyPackage("gpuaudit.collect..")
                .and(DescribedPredicate.not(resideInAnyPackage("..slurm"))))
        .check(PRODUCT);
  }

  @Test
  void onlyTheLiveHostAndABundlesFileTouchFilesOrStartPrograms() {
    noClasses()
        .that()
        .resideOutsideOfPackages("gpuaudit.host.live", "gpuaudit.cli")
        .and()
        .doNotBelongToAnyOf(BundleFile.class)
        .should()
        .dependOnClassesThat()
        .belongToAnyOf(
            Files.class,
            File.class,
            FileSystems.class,
            FileInputStream.class,
            FileOutputStream.class,
            RandomAccessFile.class,
            ProcessBuilder.class)
        .check(PRODUCT);
  }

  @Test
  void aScanKnowsOnlyTheHostThatItIsGiven() {
    noClasses()
        .that()
        .resideInAnyPackage(packages(PURE + " " + THROUGH_THE_HOST + " host.bundle"))
        .and()
        .doNotBelongToAnyOf(BundleFile.class)
        .should()
        .dependOnClassesThat()
        .resideInAPackage("gpuaudit.host.live")
        .orShould()
        .dependOnClassesThat()
        .belongToAnyOf(Thread.class, Executors.class, Runtime.class, ProcessHandle.class)
        .orShould()
        .callMethodWhere(
            DescribedPredicate.describe(
                "it reads this machine's clock or environment",
                call ->
                    call.getTarget()
                        .getFullName()
                        .matches(
                            "java.time.\\w+.(now|systemDefault)\\(.*|java.lang.System.(getenv|getProperty|currentTimeMillis).*")))
        .check(PRODUCT);
  }

  @Test
  void pureCodeHasNoHost() {
    noClasses()
        .that()
        .resideInAnyPackage(packages(PURE))
        .should()
        .dependOnClassesThat()
        .resideInAPackage("gpuaudit.host..")
        .orShould()
        .dependOnClassesThat()
        .belongToAnyOf(System.class)
        .check(PRODUCT);
  }

  @Test
  void onlyRulesAndConfirmationMakeFindings() {
    noClasses()
        .that()
        .resideOutsideOfPackages("gpuaudit.rules", "gpuaudit.findings")
        .and()
        .doNotHaveSimpleName("Confirmation")
        .should()
        .dependOnClassesThat()
        .belongToAnyOf(Finding.Builder.class)
        .orShould()
        .callConstructorWhere(
            DescribedPredicate.describe(
                "it is Finding's", call -> call.getTargetOwner().isEquivalentTo(Finding.class)))
        .check(PRODUCT);
  }

  @Test
  void everyPackageIsNullMarked() {
    assertThat(PRODUCT)
        .isNotEmpty()
        .allMatch(type -> type.getPackage().isAnnotatedWith(NullMarked.class));
  }
}
