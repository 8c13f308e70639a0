#include "launchers/line/unknown_options.hpp"

#include "launchers/line/enclosure.hpp"

namespace cc {
namespace {

class UnknownOption {
 public:
  UnknownOption(const OptionTable& options, const LaunchContext& context)
      : options_(options), context_(context) {}

  bool skip(Cursor& cursor) const {
    const std::size_t first_value = cursor.at;
    const bool has_its_value = contains(cursor.words[first_value - 1], "=");
    if (const auto named_at = find_named_program(cursor.rest(), context_.named_programs)) {
      if (!has_its_value) skip_values_before(cursor.at + *named_at, cursor);
      return true;
    }
    if (!has_its_value) skip_unknown_values(cursor);
    const Strings values = cursor.slice(first_value, cursor.at);
    // The launcher might take the supposed program for the option's value, and an argument for the program.
    const bool may_take_program =
        !has_its_value && values.empty() && cursor.is_plain(cursor.at) && cursor.has_next_word();
    return cursor.program_is_certain && !may_take_program &&
           all_in(values, [&](const auto& word) { return is_surely_a_value(word); });
  }

 private:
  // A word that is a program on the head may be the option's value or a wrapper, unless an option follows it.
  void skip_values_before(std::size_t named_at, Cursor& cursor) const {
    for (; cursor.at < named_at && cursor.is_plain(cursor.at); ++cursor.at) {
      if (!context_.is_program(cursor.word()) || is_known_option(cursor.next_word())) continue;
      cursor.program_is_certain = false;
      return;
    }
  }

  // A word that follows an unknown option is surely no program if it is a number, a list, or a plain file.
  bool is_surely_a_value(const std::string& word) const {
    const bool looks_like_data = word.find_first_not_of("0123456789.") == std::string::npos ||
                                 (!contains(word, "/") && word.find_first_of(",:=") != std::string::npos);
    return looks_like_data || context_.is_plain_file(word);
  }

  // Words after an unknown option are its values unless they can be the program. Where more than
  // one reading remains, the program is left unknown rather than guessed.
  void skip_unknown_values(Cursor& cursor) const {
    constexpr std::size_t most_values = 2;
    const std::size_t first = cursor.at;
    for (; looks_like_value(cursor); ++cursor.at) {
      if (may_be_missing_program(cursor) || cursor.at - first == most_values) {
        cursor.program_is_certain = false;
        return;
      }
    }
    if (!cursor.is_plain(cursor.at)) return;
    if (cursor.has_next_word())
      weigh_program_with_arguments(cursor);
    else if (cursor.at > first)
      weigh_last_word(cursor);
  }

  bool looks_like_value(const Cursor& cursor) const {
    return cursor.is_plain(cursor.at) && cursor.has_next_word() && !context_.is_program(cursor.word());
  }

  // A path may be a program that the head lacks, unless a known option or a program follows the path.
  bool may_be_missing_program(const Cursor& cursor) const {
    return contains(cursor.word(), "/") && !is_known_option(cursor.next_word()) &&
           !context_.is_program(cursor.next_word());
  }

  // The word is a program on the head, but may still be a value, as in "--new ls ./app" or "--new ls -np 2".
  void weigh_program_with_arguments(Cursor& cursor) const {
    if (context_.is_program(cursor.next_word())) {
      cursor.program_is_certain = false;
    } else if (!contains(cursor.word(), "/") && is_known_option(cursor.next_word())) {
      cursor.program_is_certain = false;
      ++cursor.at;
    }
  }

  // In "--new a b", b may be an argument of a, unless b is a program on the head or a path.
  void weigh_last_word(Cursor& cursor) const {
    cursor.program_is_certain &= context_.is_program(cursor.word()) || contains(cursor.word(), "/");
  }

  bool is_known_option(const std::string& word) const {
    return word.starts_with("-") && options_.find(option_name(word)) != nullptr;
  }

  const OptionTable& options_;
  const LaunchContext& context_;
};

}  // namespace

bool skip_unknown_option(const OptionTable& options, const LaunchContext& context, Cursor& cursor) {
  return UnknownOption(options, context).skip(cursor);
}

}  // namespace cc
