#include "job/image_root.hpp"

#include "lib/base/files.hpp"

namespace cc {
namespace {

// What the path is and how to get a folder from it, or "".
std::string advice_on(const std::string& path) {
  constexpr std::size_t tar_mark_at = 257;
  const std::string quoted = shell_quote(path);
  if (Root().exists(path + "/oci-layout"))
    return text("an OCI image. Unpack it with: umoci raw unpack --rootless --image {}:TAG rootfs", quoted);
  if (Root().exists(path + "/rootfs/etc")) return text("a bundle. Pass --root {}/rootfs", quoted);
  const std::string start = Root().read(path, 512).value_or("");
  if (start.starts_with("hsqs"))
    return text("a squashfs. Mount it, or unpack it with: unsquashfs -d rootfs {}", quoted);
  if (contains(start, "SIF_MAGIC"))
    return text("a SIF file. Unpack it with: apptainer build --sandbox rootfs {}", quoted);
  const bool is_compressed = starts_with_any(start, {"\x1f\x8b", "\x28\xb5\x2f\xfd", "\xfd\x37zXZ", "BZh"});
  if (!is_compressed && start.find("ustar") != tar_mark_at) return "";
  return text(
      "an archive. Unpack it with: mkdir rootfs && tar -xf {} -C rootfs; of a container image, unpack what "
      "docker export writes",
      quoted);
}

}  // namespace

std::string find_image_root(const std::string& path) {
  const auto root = Root().resolve(path);
  if (root && Root(*root).exists("/etc")) return *root;
  if (const std::string advice = advice_on(path); !advice.empty())
    throw Error("--root needs a folder with the image's files, and {} is {}", path, advice);
  throw Error("{}: not the root of an image: it has no etc", path);
}

}  // namespace cc
