/// @file
/// Includes TCP, UDP, Unix sockets and TLS, and all of `<dunlin/core.hpp>`.
#pragma once

/// @namespace dunlin::net
/// TCP, UDP, Unix sockets and TLS. Start with `net::dial` and `net::serve`.

#include <dunlin/core.hpp>
#include <dunlin/net/address.hpp>
#include <dunlin/net/conn.hpp>
#include <dunlin/net/dial.hpp>
#include <dunlin/net/hibernate.hpp>
#include <dunlin/net/inbox.hpp>
#include <dunlin/net/listener.hpp>
#include <dunlin/net/pool.hpp>
#include <dunlin/net/reader.hpp>
#include <dunlin/net/resolve.hpp>
#include <dunlin/net/serve.hpp>
#include <dunlin/net/tls.hpp>
#include <dunlin/net/udp.hpp>
#include <dunlin/net/wait.hpp>
