#include "server/daemon/http_server.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <event2/thread.h>
#include <netinet/in.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "server/base/error.h"
#include "server/daemon/listener.h"

namespace tileplan {
namespace {

constexpr int kMaxHttpRequestBytes = 16 << 10;
// Above Prometheus's default of a minute between scrapes, which reuse one
// connection.
constexpr int kHttpIdleTimeoutS = 75;

event_base* NewEventBase() {
  evthread_use_pthreads();  // So that another thread can stop the loop.
  return event_base_new();
}

void AnswerHttp(evhttp_request* request, void* pages_pointer) {
  const auto& pages = *static_cast<const HttpServer::Pages*>(pages_pointer);
  const char* path =
      evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
  const auto page = pages.find(path == nullptr ? "" : path);
  HttpReply reply = {HTTP_NOTFOUND, "The pages are:\n"};
  if (page != pages.end()) {
    reply = page->second();
  } else {
    for (const auto& [name, unused] : pages)
      absl::StrAppend(&reply.text, name, "\n");
  }
  // The version is that of Prometheus's text format.
  evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
                    "text/plain; version=0.0.4; charset=utf-8");
  if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD) {
    evbuffer_add(evhttp_request_get_output_buffer(request), reply.text.data(),
                 reply.text.size());
  }
  evhttp_send_reply(request, reply.status, nullptr, nullptr);
}

}  // namespace

HttpServer::HttpServer(Pages pages)
    : pages_(std::move(pages)),
      events_(NewEventBase(), event_base_free),
      http_(evhttp_new(events_.get()), evhttp_free) {
  evhttp_set_allowed_methods(http_.get(), EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
  evhttp_set_max_headers_size(http_.get(), kMaxHttpRequestBytes);
  evhttp_set_max_body_size(http_.get(), kMaxHttpRequestBytes);
  evhttp_set_timeout(http_.get(), kHttpIdleTimeoutS);
  evhttp_set_gencb(http_.get(), AnswerHttp, &pages_);
}

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(
    const std::string& address, Pages pages) {
  TILEPLAN_ASSIGN_OR_RETURN(const TcpAddress tcp,
                            CheckTcpAddress(address, "--http-listen"));
  std::unique_ptr<HttpServer> server(new HttpServer(std::move(pages)));
  const auto bind = [&](const char* host) {
    return evhttp_bind_socket_with_handle(server->http_.get(), host, tcp.port);
  };
  // As for gRPC, 0.0.0.0 means IPv6 too, where there is any.
  evhttp_bound_socket* socket = tcp.host == "0.0.0.0" ? bind("::") : nullptr;
  if (socket == nullptr) socket = bind(tcp.host.c_str());
  if (socket == nullptr)
    return absl::FailedPreconditionError(std::strerror(errno));
  // Out of descriptors, the loop would otherwise spin on the waiting peer.
  evconnlistener_set_error_cb(
      evhttp_bound_socket_get_listener(socket),
      [](evconnlistener*, void*) { absl::SleepFor(absl::Milliseconds(100)); });
  server->address_ =
      WithPort(address, PortOf(evhttp_bound_socket_get_fd(socket)));
  server->thread_ = std::thread(event_base_dispatch, server->events_.get());
  return server;
}

HttpServer::~HttpServer() {
  if (!thread_.joinable()) return;
  event_base_loopexit(events_.get(), nullptr);
  thread_.join();
}

}  // namespace tileplan
