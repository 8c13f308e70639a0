#include "lib/base/digest.hpp"

#include <nettle/base64.h>
#include <nettle/hmac.h>
#include <nettle/sha2.h>
#include <nettle/version.h>

#include <random>

namespace cc {
namespace {

const std::uint8_t* bytes(std::string_view data) {
  return reinterpret_cast<const std::uint8_t*>(data.data());
}
std::uint8_t* writable_bytes(std::string& data) { return reinterpret_cast<std::uint8_t*>(data.data()); }

// Nettle 4 always writes the whole digest, and takes no length.
template <class Finish, class Context>
std::string digest_by(Finish finish, Context& context, std::size_t size) {
  std::string digest(size, '\0');
#if NETTLE_VERSION_MAJOR >= 4
  finish(&context, writable_bytes(digest));
#else
  finish(&context, size, writable_bytes(digest));
#endif
  return digest;
}

}  // namespace

std::string sha256(std::string_view data) {
  sha256_ctx context{};
  sha256_init(&context);
  sha256_update(&context, data.size(), bytes(data));
  return digest_by(sha256_digest, context, SHA256_DIGEST_SIZE);
}

std::string hmac_sha1(std::string_view key, std::string_view data) {
  hmac_sha1_ctx context{};
  hmac_sha1_set_key(&context, key.size(), bytes(key));
  hmac_sha1_update(&context, data.size(), bytes(data));
  return digest_by(hmac_sha1_digest, context, SHA1_DIGEST_SIZE);
}

std::string short_digest(std::string_view data) {
  std::string digits;
  for (const char byte : sha256(data).substr(0, 6))
    digits += text("{:02x}", static_cast<unsigned>(byte) & 0xffU);
  return digits;
}

std::string to_base64(std::string_view data) {
  std::string encoded(BASE64_ENCODE_RAW_LENGTH(data.size()), '\0');
  base64_encode_raw(encoded.data(), data.size(), bytes(data));
  return encoded;
}

std::string from_base64(std::string_view encoded) {
  base64_decode_ctx context{};
  base64_decode_init(&context);
  std::string data(BASE64_DECODE_LENGTH(encoded.size()), '\0');
  std::size_t length = data.size();
  if (base64_decode_update(&context, &length, writable_bytes(data), encoded.size(), encoded.data()) == 0)
    return "";
  data.resize(length);
  return data;
}

std::string random_token() {
  std::random_device source;
  return text("{:08x}{:08x}", source(), source());
}

}  // namespace cc
