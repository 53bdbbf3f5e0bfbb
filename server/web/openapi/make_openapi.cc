// usage: make-openapi DESCRIPTOR_SET VERSION OUTPUT
// Describes the JSON routes in OpenAPI 3.1, as a C++ file that holds the text.

#include <cstdlib>
#include <fstream>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/descriptor.pb.h"
#include "nlohmann/json.hpp"

namespace tileplan::web {
namespace {

namespace pb = google::protobuf;
using Json = nlohmann::ordered_json;

constexpr char kSummary[] =
    "Every RPC of tileplan, in Protobuf's JSON mapping. A request may also "
    "spell its fields in lowerCamelCase.";

template <typename Described>
std::string CommentOf(const Described& described) {
  pb::SourceLocation location;
  if (!described.GetSourceLocation(&location)) return "";
  return absl::StrReplaceAll(
      absl::StripAsciiWhitespace(location.leading_comments), {{"\n ", "\n"}});
}

template <typename Described>
std::string NameOf(const Described& type) {
  return std::string(type.full_name())
      .substr(type.file()->package().size() + 1);
}

Json Reference(const std::string& name) {
  return {{"$ref", "#/components/schemas/" + name}};
}

Json Content(const std::string& description, const Json& schema) {
  return {{"description", description},
          {"content", {{"application/json", {{"schema", schema}}}}}};
}

class Description {
 public:
  void Add(const pb::MethodDescriptor& method) {
    const std::string name(method.name());
    Json request = Content("The request.", Schema(*method.input_type()));
    request["required"] = true;
    paths_["/v1/" + name]["post"] = {
        {"operationId", name},
        {"tags", {std::string(method.service()->name())}},
        {"description", CommentOf(method)},
        {"requestBody", request},
        {"responses",
         {{"200", Content("The answer.", Schema(*method.output_type()))},
          {"default", Content("A refusal.", Reference("google.rpc.Status"))}}}};
  }

  void Add(const pb::ServiceDescriptor& service) {
    tags_.push_back({{"name", std::string(service.name())},
                     {"description", CommentOf(service)}});
    for (int i = 0; i < service.method_count(); ++i) Add(*service.method(i));
  }

  Json Whole(const pb::Descriptor& error, const std::string& version) {
    Json detail = Schema(error);
    detail["properties"]["@type"]["const"] =
        absl::StrCat("type.googleapis.com/", error.full_name());
    schemas_["google.rpc.Status"] = {
        {"type", "object"},
        {"description", "The body of every refusal. Its code is gRPC's."},
        {"properties",
         {{"code", {{"type", "integer"}}},
          {"message", {{"type", "string"}}},
          {"details", {{"type", "array"}, {"items", detail}}}}}};
    const Json token = {
        {"type", "http"},
        {"scheme", "bearer"},
        {"description", "Needed if the server has --token-file."}};
    return {
        {"openapi", "3.1.0"},
        {"info",
         {{"title", "tileplan"},
          {"version", version},
          {"description", kSummary}}},
        {"tags", tags_},
        {"security", Json::array({Json::object(), {{"token", Json::array()}}})},
        {"paths", paths_},
        {"components",
         {{"schemas", schemas_}, {"securitySchemes", {{"token", token}}}}}};
  }

 private:
  Json Schema(const pb::EnumDescriptor& type) {
    Json names = Json::array();
    std::string description = CommentOf(type) + "\n";
    for (int i = 0; i < type.value_count(); ++i) {
      names.push_back(std::string(type.value(i)->name()));
      absl::StrAppend(&description, "\n- `", type.value(i)->name(),
                      "`: ", CommentOf(*type.value(i)));
    }
    schemas_[NameOf(type)] = {
        {"type", "string"}, {"description", description}, {"enum", names}};
    return Reference(NameOf(type));
  }

  Json Schema(const pb::Descriptor& type) {
    const std::string name = NameOf(type);
    if (schemas_.contains(name)) return Reference(name);
    schemas_[name] = {{"type", "object"}, {"description", CommentOf(type)}};
    Json properties = Json::object();
    for (int i = 0; i < type.field_count(); ++i) {
      const pb::FieldDescriptor& field = *type.field(i);
      Json schema = Schema(field);
      if (field.is_repeated()) schema = {{"type", "array"}, {"items", schema}};
      schema["description"] = CommentOf(field);
      properties[std::string(field.name())] = schema;
    }
    schemas_[name]["properties"] = properties;
    return Reference(name);
  }

  Json Schema(const pb::FieldDescriptor& field) {
    const Json base64 = {{"type", "string"}, {"contentEncoding", "base64"}};
    switch (field.cpp_type()) {
      case pb::FieldDescriptor::CPPTYPE_MESSAGE:
        return Schema(*field.message_type());
      case pb::FieldDescriptor::CPPTYPE_ENUM:
        return Schema(*field.enum_type());
      case pb::FieldDescriptor::CPPTYPE_BOOL:
        return {{"type", "boolean"}};
      case pb::FieldDescriptor::CPPTYPE_STRING:
        if (field.type() == pb::FieldDescriptor::TYPE_STRING)
          return {{"type", "string"}};
        if (!std::string(field.name()).ends_with("_json")) return base64;
        return {{"anyOf", Json::array({{{"type", "object"}}, base64})}};
      case pb::FieldDescriptor::CPPTYPE_DOUBLE:
      case pb::FieldDescriptor::CPPTYPE_FLOAT:
        // JSON has no words for the floats that are not finite.
        return {{"type", Json::array({"number", "string"})},
                {"pattern", "^(NaN|-?Infinity)$"}};
      case pb::FieldDescriptor::CPPTYPE_INT64:
      case pb::FieldDescriptor::CPPTYPE_UINT64:
        // A reply has them as strings, since JavaScript would round them.
        return {{"type", Json::array({"string", "integer"})},
                {"format", "int64"},
                {"pattern", "^-?[0-9]+$"}};
      default:
        return {{"type", "integer"}, {"format", field.cpp_type_name()}};
    }
  }

  Json tags_ = Json::array();
  Json paths_;
  Json schemas_ = Json::object();
};

bool Write(const char* set_path, const char* version, const char* output_path) {
  pb::FileDescriptorSet set;
  std::ifstream input(set_path, std::ios::binary);
  if (!set.ParseFromIstream(&input)) return false;
  pb::DescriptorPool pool;
  Description description;
  for (const pb::FileDescriptorProto& proto : set.file()) {
    const pb::FileDescriptor& file = *pool.BuildFile(proto);
    for (int i = 0; i < file.service_count(); ++i)
      description.Add(*file.service(i));
  }
  std::ofstream output(output_path);
  output << "#include \"server/web/files.h\"\n"
         << "const char* const tileplan::web::kOpenApi = R\"openapi("
         << description
                .Whole(*pool.FindMessageTypeByName("tileplan.v1.Error"),
                       version)
                .dump(1)
         << "\n)openapi\";\n";
  return output.flush().good();
}

}  // namespace
}  // namespace tileplan::web

int main(int argc, char** argv) {
  return argc == 4 && tileplan::web::Write(argv[1], argv[2], argv[3])
             ? EXIT_SUCCESS
             : EXIT_FAILURE;
}
