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
import gpuaudit.scheduler.kubernetes.control.Kubectl;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.RandomAccessFile;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.util.List;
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

  /** Each uses only those before it. */
  private static final List<String> WINGS =
      List.of("text", "model", "host", "output", "node", "scheduler", "audit", "command");

  /** These are functions from values to values. */
  private static final String PURE =
      "text model output node.bpf audit.attribute audit.reach audit.rules audit.config";

  /** These ask whichever host they are given, so they run the same on a replay. */
  private static final String THROUGH_THE_HOST = "node scheduler audit host.bundle";

  private static String[] packages(String names) {
    return Stream.of(names.split(" "))
        .map(name -> "gpuaudit." + name + "..")
        .toArray(String[]::new);
  }

  @Test
  void thereAreEightWingsAndEachUsesOnlyThoseBeforeIt() {
    classes().should().resideInAnyPackage(packages(String.join(" ", WINGS))).check(PRODUCT);
    for (int i = 0; i < WINGS.size(); i++) {
      aStepUsesOnlyWhatComesBeforeIt(WINGS.get(i), String.join(" ", WINGS.subList(0, i + 1)));
    }
  }

  @Test
  void aNameHasOneMeaning() {
    List<String> names =
        PRODUCT.stream()
            .filter(type -> type.isTopLevelClass() && !type.getSimpleName().equals("package-info"))
            .map(JavaClass::getSimpleName)
            .toList();
    assertThat(names).doesNotHaveDuplicates();
    assertThat(PRODUCT.stream().filter(JavaClass::isMemberClass).map(JavaClass::getSimpleName))
        .doesNotContainAnyElementsOf(names);
  }

  @ParameterizedTest(name = "{0} may use {1}")
  @CsvSource({
    "model.evidence, text",
    "model.finding, text model.evidence",
    "audit.config, text model",
    "audit.attribute, text model",
    "audit.reach, text model.evidence node.bpf",
    "audit.rules, text model.evidence model.finding model.report model.settings audit.reach"
        + " node.bpf"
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
  void noPackagesFormACycle() {
    slices().matching("gpuaudit.(**)").should().beFreeOfCycles().check(PRODUCT);
  }

  /** The commands that are about one scheduler name it. All else goes by the list of schedulers. */
  @ParameterizedTest
  @CsvSource({
    "slurm, command.lint",
    "kubernetes, command.accept command.fleet",
    "engine,",
    "htcondor,",
    "gridengine,",
    "pbs,",
    "oar,",
    "declared,"
  })
  void nothingElseKnowsAScheduler(String name, String commands) {
    String own = "scheduler." + name;
    classes()
        .that()
        .resideInAnyPackage(packages(own))
        .should()
        .onlyHaveDependentClassesThat(
            resideInAnyPackage(packages(commands == null ? own : own + " " + commands))
                .or(JavaClass.Predicates.equivalentTo(Schedulers.class)))
        .check(PRODUCT);
  }

  @Test
  void onlyTheLiveHostAndABundlesFileTouchFilesOrStartPrograms() {
    noClasses()
        .that()
        .resideOutsideOfPackages(
            "gpuaudit.host.live", "gpuaudit.command", "gpuaudit.command.options")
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
        .resideInAnyPackage(packages(PURE + " " + THROUGH_THE_HOST))
        .and()
        .doNotBelongToAnyOf(BundleFile.class, Kubectl.class)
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
        .resideOutsideOfPackages("gpuaudit.audit.rules", "gpuaudit.model.finding")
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
