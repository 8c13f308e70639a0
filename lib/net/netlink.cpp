#include "lib/net/netlink.hpp"

#include <sys/socket.h>

#include "lib/base/files.hpp"

namespace cc::netlink {
namespace {

std::vector<Message> ask(std::uint16_t kind, IpFamily family, std::optional<IpAddress> destination) {
  struct Request {
    nlmsghdr header;
    rtmsg route;
    rtattr attribute;
    decltype(IpAddress::bytes) address;
  } request{};
  request.header.nlmsg_len = NLMSG_LENGTH(sizeof request.route);
  request.header.nlmsg_type = kind;
  request.header.nlmsg_flags = NLM_F_REQUEST | (destination ? 0 : NLM_F_DUMP);
  request.route.rtm_family = socket_family(family);
  if (destination) {
    request.route.rtm_dst_len = destination->bit_count();
    request.attribute = {static_cast<unsigned short>(RTA_LENGTH(destination->bit_count() / 8)), RTA_DST};
    request.address = destination->bytes;
    request.header.nlmsg_len += request.attribute.rta_len;
  }

  std::vector<Message> messages;
  // A kernel without IPv6 answers with the entries of its other families.
  for (const auto& body : exchange(NETLINK_ROUTE, request.header))
    if (record_at<rtmsg>(body).rtm_family == request.route.rtm_family)
      messages.push_back({body.substr(0, sizeof(rtmsg)), attributes_behind(sizeof(rtmsg), body)});
  return messages;
}

}  // namespace

Strings exchange(int protocol, const nlmsghdr& request) {
  const Fd socket(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, protocol));
  Strings bodies;
  if (send(socket.get(), &request, request.nlmsg_len, 0) < 0) return bodies;
  for (std::string answer; read_some(socket.get(), answer); answer.clear()) {
    for (std::string_view rest = answer; rest.size() >= NLMSG_HDRLEN;) {
      const auto header = record_at<nlmsghdr>(rest);
      if (header.nlmsg_type < NLMSG_MIN_TYPE || header.nlmsg_len < NLMSG_HDRLEN) return bodies;
      bodies.emplace_back(rest.substr(NLMSG_HDRLEN, header.nlmsg_len - NLMSG_HDRLEN));
      if ((request.nlmsg_flags & NLM_F_DUMP) == 0) return bodies;
      rest.remove_prefix(std::min<std::size_t>(NLMSG_ALIGN(header.nlmsg_len), rest.size()));
    }
  }
  return bodies;
}

std::map<int, std::string> attributes_behind(std::size_t record_size, std::string_view body) {
  std::map<int, std::string> attributes;
  for (std::size_t at = NLMSG_ALIGN(record_size); at + sizeof(rtattr) <= body.size();) {
    const auto attribute = record_at<rtattr>(body.substr(at));
    const std::size_t length = std::max<std::size_t>(attribute.rta_len, sizeof attribute);
    attributes[attribute.rta_type] = body.substr(at + sizeof attribute, length - sizeof attribute);
    at += RTA_ALIGN(length);
  }
  return attributes;
}

IpAddress Message::address(int attribute, IpFamily family) const {
  const auto found = attributes.find(attribute);
  return {family == IpFamily::v6,
          record_at<decltype(IpAddress::bytes)>(found == attributes.end() ? "" : found->second)};
}

std::vector<Message> list(std::uint16_t kind, IpFamily family) { return ask(kind, family, std::nullopt); }

std::optional<Message> route_to(IpAddress destination) {
  const std::vector<Message> answers = ask(RTM_GETROUTE, destination.family(), destination);
  return answers.empty() ? std::nullopt : std::optional(answers.front());
}

}  // namespace cc::netlink
