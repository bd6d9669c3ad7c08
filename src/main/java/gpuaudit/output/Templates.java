package gpuaudit.output;

import freemarker.core.HTMLOutputFormat;
import freemarker.template.Configuration;
import freemarker.template.DefaultObjectWrapper;
import freemarker.template.TemplateException;
import freemarker.template.TemplateExceptionHandler;
import freemarker.template.TemplateModel;
import freemarker.template.TemplateModelException;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Fix;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Note;
import gpuaudit.model.finding.EvidenceLine;
import gpuaudit.text.Times;
import java.io.IOException;
import java.io.StringWriter;
import java.time.Instant;
import java.time.LocalDate;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Fills the HTML templates, with escaping on. */
public final class Templates {
  /** What a template prints as text. Any of these may come from a job or from a saved report. */
  private static final Set<Class<?>> TEXTS =
      Set.of(
          String.class,
          JobId.class,
          GpuId.class,
          Cause.class,
          Note.class,
          Fix.class,
          EvidenceLine.class,
          LocalDate.class);

  private Templates() {}

  public static String fill(String template, Map<String, Object> values) {
    try {
      StringWriter html = new StringWriter();
      engine().getTemplate(template).process(values, html);
      return html.toString();
    } catch (IOException | TemplateException e) {
      throw new IllegalStateException(template + " failed: " + e.getMessage(), e);
    }
  }

  private static Configuration engine() {
    Configuration engine = new Configuration(Configuration.VERSION_2_3_34);
    engine.setClassForTemplateLoading(Templates.class, "/templates");
    engine.setDefaultEncoding("UTF-8");
    engine.setLocale(Locale.ROOT);
    engine.setLocalizedLookup(false);
    engine.setNumberFormat("c");
    engine.setOutputFormat(HTMLOutputFormat.INSTANCE);
    engine.setTemplateExceptionHandler(TemplateExceptionHandler.RETHROW_HANDLER);
    engine.setLogTemplateExceptions(false);
    engine.setObjectWrapper(
        new DefaultObjectWrapper(Configuration.VERSION_2_3_34) {
          // Escaping keeps markup out. This keeps out what would garble the text around it.
          @Override
          public @Nullable TemplateModel wrap(@Nullable Object value)
              throws TemplateModelException {
            if (value instanceof Instant time) {
              return super.wrap(Times.inUtc(time));
            }
            return super.wrap(
                value != null && TEXTS.contains(value.getClass())
                    ? Safe.text(value.toString())
                    : value);
          }
        });
    return engine;
  }
}
