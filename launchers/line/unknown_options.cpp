#include "launchers/line/unknown_options.hpp"

#include "launchers/line/enclosure.hpp"
#include "lib/process/harm.hpp"

namespace cc {
namespace {

class UnknownOption {
 public:
  UnknownOption(const OptionTable& options, const LaunchContext& context, Launch& launch)
      : options_(options), context_(context), launch_(launch) {}

  void skip(const std::string& name, Cursor& cursor) {
    const std::size_t first = cursor.at - 1;
    const bool has_its_value = contains(cursor.words[first], "=");
    if (find_named_program(cursor.rest(), context_)) {
      if (!has_its_value) skip_values_before_named_program(cursor);
      return;
    }
    if (!has_its_value) skip_unknown_values(cursor);
    doubt_unknown_option(name, first, cursor);
  }

 private:
  // A word that is a program on the head may be the option's value or a wrapper, unless an option follows it.
  void skip_values_before_named_program(Cursor& cursor) const {
    const std::size_t named_at = cursor.at + *find_named_program(cursor.rest(), context_);
    for (; cursor.at < named_at && cursor.is_plain(cursor.at); ++cursor.at) {
      if (!context_.is_program(cursor.word()) || is_known_option(cursor.next_word())) continue;
      cursor.program_is_certain = false;
      return;
    }
  }

  // The option is at `first`, and the cursor is past its values.
  void doubt_unknown_option(const std::string& name, std::size_t first, const Cursor& cursor) {
    const std::string written = before(cursor.words[first], "=");
    const bool has_its_value = written != cursor.words[first];
    const Strings values = cursor.slice(first + 1, cursor.at);
    // The launcher might take the supposed program for the option's value, and an argument for the program.
    const bool may_take_program =
        !has_its_value && values.empty() && cursor.is_plain(cursor.at) && cursor.has_next_word();
    if (!cursor.program_is_certain || may_take_program ||
        !all_in(values, [&](const auto& word) { return is_surely_a_value(word); }))
      launch_.doubt_trial(
          text("after the unknown option {}, it is not certain which word is the program", written));
    if (!is_harmless_unknown(name, written,
                             has_its_value ? Strings{after(cursor.words[first], "=")} : values))
      launch_.doubt_trial(text("the unknown option {} may have side effects", written));
    if (launch_.trial_in_doubt && launch_.advice.empty())
      launch_.advice = advice_to_name_program(cursor.slice(first, cursor.end), context_);
  }

  // A word that follows an unknown option is surely no program if it is a number, a list, or a plain file.
  bool is_surely_a_value(const std::string& word) const {
    const bool looks_like_data = word.find_first_not_of("0123456789.") == std::string::npos ||
                                 (!contains(word, "/") && word.find_first_of(",:=") != std::string::npos);
    return looks_like_data || context_.is_plain_file(word);
  }

  // A newer release of the launcher may know the option, and do anything with it. So only an option whose
  // meaning is known from another launcher goes into a trial, which then quotes this launcher's refusal.
  bool is_harmless_unknown(const std::string& name, const std::string& written, Strings values) const {
    if (!launch_.foreign_options.contains(written) || !is_harmless_to_all_launchers(name)) return false;
    // Another launcher's host list, as in -f hosts, is a file that would only be read.
    if (one_of(name, {"f", "machine", "nodefile"})) std::erase_if(values, context_.is_plain_file);
    return !options_.may_hide_known_options(written) && is_harmless_option(name, values);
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
  Launch& launch_;
};

}  // namespace

void skip_unknown_option(const std::string& name, const OptionTable& options, const LaunchContext& context,
                         Cursor& cursor, Launch& launch) {
  UnknownOption(options, context, launch).skip(name, cursor);
}

}  // namespace cc
