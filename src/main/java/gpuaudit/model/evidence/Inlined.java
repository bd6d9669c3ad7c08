package gpuaudit.model.evidence;

import com.fasterxml.jackson.annotation.JacksonAnnotationsInside;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;

/**
 * In JSON the fields of this component stand among those of its record. One of them may have the
 * component's own name.
 */
@Retention(RetentionPolicy.RUNTIME)
@JacksonAnnotationsInside
@JsonUnwrapped
@JsonProperty("inlined")
public @interface Inlined {}
