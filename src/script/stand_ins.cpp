#include "lib/program/arguments.hpp"
#include "script/launches.hpp"

namespace cc::script {
namespace {

using rehearsal::NamedFile;
using rehearsal::Standing;

// What takes the name's place, or "". A bare word may name a folder by chance, as "core" and "node" may.
std::string stand_in_for(const NamedFile& file, const rehearsal::SeenLaunch& launch) {
  const std::string outside =
      file.name.starts_with("/") ? file.name : launch.real_directory + "/" + file.name;
  const bool is_moved = launch.directory != launch.real_directory && !file.name.starts_with("/");
  switch (file.standing) {
    case Standing::real:
      if (Root().resolve(outside) == file.path ||
          (Root().exists(file.path + "/.") && !contains(file.name, "/")))
        return "";
      return file.path;
    case Standing::made: return file.path.empty() ? harmless_program : file.path;
    case Standing::made_folder: return "";
    case Standing::missing: break;
  }
  if (!is_like_file_name(file.name)) return "";
  if (Root().exists(file.path)) return file.path + ".removed";
  return is_moved ? file.path : "";
}

}  // namespace

StandIns stand_ins_for(const rehearsal::SeenLaunch& launch) {
  StandIns result{launch.words, {}};
  if (!is_same_file(real_program_path(launch.words.front()), launch.launcher) &&
      launch.launcher.starts_with("/"))
    result.words.front() = launch.launcher;
  for (const NamedFile& file : launch.files) {
    result.has_made_folder |=
        file.standing == Standing::made_folder ||
        (file.standing == Standing::missing && file.is_in_made_folder && is_like_file_name(file.name));
    const std::string stand_in = stand_in_for(file, launch);
    if (stand_in.empty()) continue;
    std::string& word = result.words.at(file.word);
    word = word.substr(0, word.size() - file.name.size()) + stand_in;
    result.originals.emplace(stand_in, file.name);
  }
  return result;
}

std::string StandIns::restore(std::string sentence) const {
  for (const auto& [stand_in, name] : originals) sentence = replace_all(sentence, stand_in, name);
  return sentence;
}

}  // namespace cc::script
