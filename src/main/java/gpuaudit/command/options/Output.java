package gpuaudit.command.options;

import gpuaudit.output.Format;
import java.nio.file.Path;

/** A file to write. */
record Output(Path file, Format format) {}
