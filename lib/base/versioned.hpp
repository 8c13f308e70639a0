// Reading the JSON files that clustercheck itself wrote, perhaps in another release.
#pragma once

#include "lib/base/codec.hpp"

namespace cc {

struct FileFormat {
  const char* name;
  int schema;
};

struct FileHeader {
  std::string format;
  int schema = 0;
  CC_FIELDS(format, schema)
};

// Throws Error, naming the file, for another format, a newer schema or damage.
template <class File, class Validate>
File read_versioned(std::string_view content, const std::string& path, FileFormat format, Validate validate) {
  const std::string kind = after(format.name, "-");
  FileHeader header;
  try {
    const Value document = Value::parse(content);
    header = decode<FileHeader>(document);
    if (header.format == format.name && header.schema >= 1 && header.schema <= format.schema) {
      File file = decode<File>(document);
      validate(file);
      return file;
    }
  } catch (const Error& error) {
    throw Error("{}: damaged, truncated or not a {} file: {}", path, kind, error.what());
  }
  if (header.schema > format.schema)
    throw Error("{}: a {} file of format {}, from a newer clustercheck; this one reads up to {}", path, kind,
                header.schema, format.schema);
  throw Error("{}: not a clustercheck {} file", path, kind);
}

}  // namespace cc
