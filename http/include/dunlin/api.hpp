/// @file
/// Includes all that a JSON service needs: `<dunlin/http.hpp>`, JSON, typed endpoints, OpenAPI, tokens and settings.
#pragma once

#include <dunlin/config.hpp>
#include <dunlin/http.hpp>
#include <dunlin/http/endpoint.hpp>
#include <dunlin/http/json.hpp>
#include <dunlin/http/jwt.hpp>
#include <dunlin/http/openapi.hpp>
