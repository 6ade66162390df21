/// @file
/// Includes the HTTP server and client, and all of `<dunlin/net.hpp>`. For JSON, also include `<dunlin/http/json.hpp>`,
/// which is separate so that only the files that use it compile it.
#pragma once

/// @namespace dunlin::http
/// The HTTP server and client, with WebSocket and server-sent events. Start with Router, `http::serve` and Client.

#include <dunlin/detail/json_missing.hpp>
#include <dunlin/http/admin.hpp>
#include <dunlin/http/auth.hpp>
#include <dunlin/http/client.hpp>
#include <dunlin/http/client_conn.hpp>
#include <dunlin/http/cookie.hpp>
#include <dunlin/http/event_stream.hpp>
#include <dunlin/http/files.hpp>
#include <dunlin/http/form.hpp>
#include <dunlin/http/headers.hpp>
#include <dunlin/http/hub.hpp>
#include <dunlin/http/middleware.hpp>
#include <dunlin/http/number.hpp>
#include <dunlin/http/proxy.hpp>
#include <dunlin/http/query.hpp>
#include <dunlin/http/request.hpp>
#include <dunlin/http/response.hpp>
#include <dunlin/http/router.hpp>
#include <dunlin/http/serve.hpp>
#include <dunlin/http/telemetry.hpp>
#include <dunlin/http/tunnel.hpp>
#include <dunlin/http/url.hpp>
#include <dunlin/http/websocket.hpp>
#include <dunlin/net.hpp>
