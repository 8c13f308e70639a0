// The calls that name files.
#include <dirent.h>
#include <fcntl.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "rehearsal/calls.hpp"

namespace cc::rehearsal {
namespace {

constexpr mode_t usual_umask = 022;

mode_t new_mode(mode_t type, Word wanted) { return type | (wanted & ACCESSPERMS & ~usual_umask); }

// The dynamic loader's look at mpi4py shows that this Python is no driver, but a rank.
bool is_mpi4py(const File& file) {
  return file.name.starts_with("MPI.") && file.name.ends_with(".so") && file.parent->name == "mpi4py";
}

Answer open_special(Call& call, const File& file, int flags) {
  if (file.is_made() || file.is_pipe_of_jail || is_harmless_device(file)) return answer::Open{&file, flags};
  if (file.real == "/dev/tty") return failure(ENXIO);  // a batch job has none either
  call.jail.witness.note_departure(Tree::full_name(file) + " was not opened");
  return failure(EACCES);
}

void fill(Call& call, File& file, bool keeps_content) {
  if (!call.tree.fill(file, keeps_content))
    call.jail.witness.note_departure(Tree::full_name(file) + " was too large to copy");
}

Answer open_for_writing(Call& call, File& file, int flags) {
  fill(call, file, (flags & O_TRUNC) == 0);
  file.original.clear();
  call.jail.scratch.note_opening(file.number);
  return answer::Open{&file, flags};
}

Answer open_file(Call& call) {
  const int flags = (call.number_at(2) & O_PATH) == 0 ? call.number_at(2)
                                                      : call.number_at(2) & ~O_ACCMODE & ~O_CREAT & ~O_TRUNC;
  const bool creates = (flags & O_CREAT) != 0, must_be_new = creates && (flags & O_EXCL) != 0;
  const bool writes = (flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC) != 0;
  const Use use = writes || creates ? Use::write : Use::read;
  if ((flags & O_TMPFILE) == O_TMPFILE) return failure(EOPNOTSUPP);
  Found found = call.find_at(1, must_be_new || (flags & O_NOFOLLOW) != 0 ? AT_SYMLINK_NOFOLLOW : 0);
  if (found.file == nullptr || must_be_new) {
    const int error = creates ? call.tree.make(found, new_mode(S_IFREG, call.arguments[3])) : found.error;
    if (error != 0) return call.outcome(error, use, 1, found);
    return open_for_writing(call, *found.file, flags & ~O_TRUNC);
  }
  File& file = *found.file;
  // Without translations, complaints come in the words that the judge knows.
  if (file.name.ends_with(".mo") && file.parent->name == "LC_MESSAGES") return failure(ENOENT);
  if (S_ISLNK(file.mode)) return failure((flags & O_PATH) == 0 ? ELOOP : EOPNOTSUPP);
  if (S_ISDIR(file.mode)) {
    if (use == Use::write) return call.outcome(EISDIR, use, 1, found);
    std::erase_if(call.actor.listings, [&](const auto& entry) { return entry.second.folder == &file; });
    return answer::Open{&file, flags};
  }
  if ((flags & O_DIRECTORY) != 0) return failure(ENOTDIR);
  if (!S_ISREG(file.mode)) return open_special(call, file, flags);
  if (const int error = Tree::refusal(file, writes ? W_OK : R_OK)) return call.outcome(error, use, 1, found);
  if (writes) return open_for_writing(call, file, flags);
  if (file.is_hollow && (flags & O_PATH) == 0) fill(call, file, /*keeps_content=*/true);
  if (is_mpi4py(file) && call.actor.program.starts_with("python")) {
    call.jail.witness.note_rank_in_python(call.actor);
    return answer::Exit{};
  }
  return answer::Open{
      &call.jail.witness.file_to_read(call.actor, file, call.tracee.read_text(call.arguments[1])), flags};
}

// A link that the script has made has no file, so the root stands in.
std::string path_for_status(const Call& call, const File& file) {
  return S_ISLNK(file.mode) && file.is_made() ? "/" : call.tree.backing(file);
}

// Programs take a folder's count of links for that of its subfolders, unless it is 1.
void adjust_status(const File& file, auto& mode, auto& links, auto& size, auto& inode) {
  if (S_ISLNK(file.mode) && file.is_made()) inode = reinterpret_cast<std::uintptr_t>(&file);
  if (file.has_new_mode) mode = file.mode;
  if (S_ISDIR(file.mode)) links = 1;
  if (const auto status = file.is_hollow ? Root().status(file.original) : std::nullopt)
    size = status->st_size;
  if (S_ISLNK(file.mode)) size = std::ssize(file.target);
}

int flags_for_status(const File& file) { return file.is_pipe_of_jail ? 0 : AT_SYMLINK_NOFOLLOW; }

Answer get_status(Call& call) {
  const Found found = call.find_at(1, call.number_at(3));
  if (found.file == nullptr) return call.outcome(found.error, Use::look, 1, found);
  const File& file = *found.file;
  struct stat status {};
  if (fstatat(AT_FDCWD, path_for_status(call, file).c_str(), &status, flags_for_status(file)) != 0)
    return failure(errno);
  adjust_status(file, status.st_mode, status.st_nlink, status.st_size, status.st_ino);
  call.tracee.write(call.arguments[2], bytes_of(status));
  return answer::Result{};
}

Answer get_extended_status(Call& call) {
  const Found found = call.find_at(1, call.number_at(2));
  if (found.file == nullptr) return call.outcome(found.error, Use::look, 1, found);
  const File& file = *found.file;
  struct statx status {};
  if (statx(AT_FDCWD, path_for_status(call, file).c_str(), flags_for_status(file), call.number_at(3),
            &status) != 0)
    return failure(errno);
  adjust_status(file, status.stx_mode, status.stx_nlink, status.stx_size, status.stx_ino);
  call.tracee.write(call.arguments[4], bytes_of(status));
  return answer::Result{};
}

Answer get_file_system(Call& call) {
  const Found found = call.find_at(1, 0);
  const File* file = found.file;
  if (file == nullptr) return call.outcome(found.error, Use::look, 1, found);
  while (file->is_made() && file->parent != nullptr) file = file->parent;
  struct statfs status {};
  if (statfs(call.tree.backing(*file).c_str(), &status) != 0) return failure(errno);
  call.tracee.write(call.arguments[2], bytes_of(status));
  return answer::Result{};
}

Answer test_access(Call& call) {
  const Found found = call.find_at(1, call.number_at(3));
  const int error = found.file == nullptr ? found.error : Tree::refusal(*found.file, call.number_at(2));
  return call.outcome(error, Use::look, 1, found);
}

// For times and owners, which the table does not keep.
Answer pretend_to_change(Call& call) {
  if (call.arguments[1] == 0) return answer::Result{};
  const Found found = call.find_at(1, call.number_at(2));
  return call.outcome(found.error, Use::write, 1, found);
}

Answer read_link(Call& call) {
  const Found found = call.find_at(1, AT_SYMLINK_NOFOLLOW);
  if (found.file == nullptr) return call.outcome(found.error, Use::look, 1, found);
  if (!S_ISLNK(found.file->mode)) return failure(EINVAL);
  std::string target = found.file->target;
  if (found.file->real.starts_with("/proc/") && target.starts_with("/"))
    if (const File* file = call.tree.behind(found.file->real); file != nullptr && file->parent != nullptr)
      target = Tree::full_name(*file);
  target.resize(std::min<Word>(target.size(), call.arguments[3]));
  call.tracee.write(call.arguments[2], target);
  return answer::Result{std::ssize(target)};
}

Answer get_directory(Call& call) {
  const File* folder = call.file_of(AT_FDCWD);
  if (folder == nullptr) return failure(ENOENT);
  const std::string name = Tree::full_name(*folder) + '\0';
  if (name.size() > call.arguments[1]) return failure(ERANGE);
  call.tracee.write(call.arguments[0], name);
  return answer::Result{std::ssize(name)};
}

Answer change_directory(Call& call) {
  const Found found = call.find_at(1, 0);
  const int error = found.file == nullptr       ? found.error
                    : S_ISDIR(found.file->mode) ? Tree::refusal(*found.file, X_OK)
                                                : ENOTDIR;
  if (error != 0) return call.outcome(error, Use::enter, 1, found);
  return answer::Enter{found.file};
}

Answer list_folder(Call& call) {
  const File* folder = call.file_of(call.number_at(0));
  if (folder == nullptr || !S_ISDIR(folder->mode)) return failure(ENOTDIR);
  Actor::Listing& listing = call.actor.listings[call.number_at(0)];
  if (listing.folder != folder) listing = {folder, Tree::list(*folder)};
  std::string records;
  while (!listing.rest.empty()) {
    const auto& [name, type] = *listing.rest.begin();
    const std::size_t size =
        (offsetof(dirent64, d_name) + name.size()) / sizeof(Word) * sizeof(Word) + sizeof(Word);
    if (records.size() + size > static_cast<unsigned>(call.arguments[2])) break;
    const dirent64 head{std::hash<std::string>()(name) | 1U, 1, static_cast<unsigned short>(size), type, {}};
    std::string record = std::string(bytes_of(head).substr(0, offsetof(dirent64, d_name))) + name;
    record.resize(size);
    records += record;
    listing.rest.erase(listing.rest.begin());
  }
  call.tracee.write(call.arguments[1], records);
  return answer::Result{std::ssize(records)};
}

Answer rewind(Call& call) {
  call.actor.listings.erase(call.number_at(0));
  return answer::AsItIs{};
}

Answer make_at(Call& call, mode_t mode, const std::string& target = "") {
  Found place = call.find_name_at(1);
  return call.outcome(call.tree.make(place, mode, target), Use::write, 1, place);
}

Answer make_folder(Call& call) { return make_at(call, new_mode(S_IFDIR, call.arguments[2])); }

Answer make_fifo(Call& call) {
  if (!S_ISFIFO(call.arguments[2])) return failure(EPERM);
  return make_at(call, new_mode(S_IFIFO, call.arguments[2]));
}

Answer make_symbolic_link(Call& call) {
  const std::string target = call.tracee.read_text(call.arguments[2]);
  if (target.empty() || target.size() >= PATH_MAX) return failure(ENOENT);
  return make_at(call, S_IFLNK | ACCESSPERMS, target);
}

Answer make_hard_link(Call& call) {
  const Found from = call.find_at(1, (call.number_at(4) & AT_SYMLINK_FOLLOW) == 0 ? AT_SYMLINK_NOFOLLOW : 0);
  if (from.file == nullptr) return call.outcome(from.error, Use::read, 1, from);
  Found place = call.find_name_at(3);
  return call.outcome(call.tree.link(place, *from.file), Use::write, 3, place);
}

Answer remove_name(Call& call) {
  const Found found = call.find_name_at(1);
  return call.outcome(call.tree.remove(found, (call.number_at(2) & AT_REMOVEDIR) != 0), Use::look, 1, found);
}

Answer rename_file(Call& call) {
  const Found from = call.find_name_at(1), to = call.find_name_at(3);
  if (from.file == nullptr) return call.outcome(from.error, Use::read, 1, from);
  if ((call.number_at(4) & ~RENAME_NOREPLACE) != 0) return failure(EINVAL);
  if (call.number_at(4) != 0 && to.file != nullptr) return failure(EEXIST);
  return call.outcome(call.tree.rename(from, to), Use::write, 3, to);
}

Answer change_mode(Call& call) {
  const Found found = call.find_at(1, 0);
  if (found.file == nullptr) return call.outcome(found.error, Use::look, 1, found);
  call.tree.set_mode(*found.file, call.arguments[2]);
  return answer::Result{};
}

Answer truncate_file(Call& call) {
  const Found found = call.find_at(1, 0);
  if (found.file == nullptr) return call.outcome(found.error, Use::write, 1, found);
  const auto size = static_cast<off_t>(call.arguments[2]);
  if (!S_ISREG(found.file->mode) || size < 0) return failure(EINVAL);
  if (const int error = Tree::refusal(*found.file, W_OK)) return failure(error);
  open_for_writing(call, *found.file, size == 0 ? O_TRUNC : 0);
  call.jail.scratch.resize(found.file->number, size);
  return answer::Result{};
}

// cp first asks for FICLONE. The copy of a real file then costs nothing until it is opened.
Answer clone_content(Call& call) {
  File* copy = call.file_of(call.number_at(0));
  const File* original = call.file_of(call.number_at(2));
  const auto is_regular = [](const File* file) { return file != nullptr && S_ISREG(file->mode); };
  if (!is_regular(copy) || !is_regular(original) || !copy->is_made() || original->real_content().empty() ||
      starts_with_any(original->real, {"/proc/", "/sys/"}))
    return failure(EOPNOTSUPP);
  copy->original = original->real_content();
  copy->is_hollow = true;
  return answer::Result{};
}

}  // namespace

bool is_harmless_device(const File& file) {
  return S_ISCHR(file.mode) && one_of(file.real, {"/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"});
}

File* Call::file_of(int descriptor) const {
  return tree.behind(descriptor == AT_FDCWD ? text("/proc/{}/cwd", thread)
                                            : text("/proc/{}/fd/{}", thread, descriptor));
}

Found Call::find_at(std::size_t index, int flags, Follow under_nofollow) const {
  const std::string path = arguments[index] == 0 ? "" : tracee.read_text(arguments[index]);
  if (path.size() >= PATH_MAX) return {.error = ENAMETOOLONG};
  File* start = path.starts_with("/") ? tree.find("/").file : file_of(number_at(index - 1));
  if (start == nullptr) return {.error = EBADF};
  if (path.empty() && (arguments[index] == 0 || (flags & AT_EMPTY_PATH) != 0)) return {.file = start};
  return tree.find(*start, path, (flags & AT_SYMLINK_NOFOLLOW) == 0 ? Follow::all : under_nofollow, actor.id);
}

answer::Result Call::outcome(int error, Use use, std::size_t index, const Found& found) const {
  if (error != 0 && error != EEXIST && arguments[index] != 0)
    actor.note_miss({use, tracee.read_text(arguments[index]),
                     found.file == nullptr ? found.lacking : Tree::full_name(*found.file), error});
  return failure(error);
}

std::vector<HandledCall> file_calls() {
  return {{"openat", open_file},
          {"open", open_file, ".012"},
          {"creat", open_file, ".0w1"},
          {"newfstatat", get_status},
          {"stat", get_status, ".01"},
          {"lstat", get_status, ".01n"},
          {"statx", get_extended_status},
          {"statfs", get_file_system, ".01"},
          {"faccessat2", test_access},
          {"faccessat", test_access, "012"},
          {"access", test_access, ".01"},
          {"utimensat", pretend_to_change, "013"},
          {"fchownat", pretend_to_change, "014"},
          {"chown", pretend_to_change, ".0"},
          {"lchown", pretend_to_change, ".0n"},
          {"readlinkat", read_link},
          {"readlink", read_link, ".012"},
          {"getcwd", get_directory},
          {"chdir", change_directory, ".0"},
          {"getdents64", list_folder},
          {"lseek", rewind},
          {"mkdirat", make_folder},
          {"mkdir", make_folder, ".01"},
          {"mknodat", make_fifo},
          {"mknod", make_fifo, ".01"},
          {"symlinkat", make_symbolic_link, "120"},
          {"symlink", make_symbolic_link, ".10"},
          {"linkat", make_hard_link},
          {"link", make_hard_link, ".0.1"},
          {"unlinkat", remove_name},
          {"unlink", remove_name, ".0"},
          {"rmdir", remove_name, ".0r"},
          {"renameat2", rename_file},
          {"renameat", rename_file, "0123"},
          {"rename", rename_file, ".0.1"},
          {"fchmodat", change_mode},
          {"chmod", change_mode, ".01"},
          {"fchmod", change_mode, "0-1"},
          {"truncate", truncate_file, ".01"},
          {"ioctl", clone_content}};
}

}  // namespace cc::rehearsal
