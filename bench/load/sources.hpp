// The addresses that connections come from. Each has one range of ports for a peer, so a million take many.
#pragma once

#include <dunlin/net/address.hpp>

#include "flags.hpp"

namespace load {

/// Up to `most` hosts of "10.0.0.0/24" or "fd00::/120", or the one of "10.0.0.7", each with port 0.
Result<std::vector<net::Address>> expand_cidr(std::string_view cidr, std::size_t most);

/// Those of --source, which must be this machine's; or enough of 127.0.0.0/8; or none.
Result<std::vector<net::Address>> choose_sources(const Flags& flags, const net::Address& peer, std::size_t ports);

}  // namespace load
