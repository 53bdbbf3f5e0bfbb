#include "tests/fuzz/mutator.h"

#include <cmath>
#include <string>

namespace tileplan::fuzz {
namespace {

using google::protobuf::FieldDescriptor;

// Mostly near a power of two, and mostly a small one.
int64_t AnyInteger(std::minstd_rand& random, int bits) {
  const uint64_t power = uint64_t{1}
                         << random() % (random() % 4 == 0 ? bits : 15);
  const uint64_t near[] = {power,     power,     power - 1,
                           power + 1, 3 * power, random() % power,
                           -power,    0};
  return static_cast<int64_t>(near[random() % std::size(near)]);
}

std::string AnyText(std::string text, std::minstd_rand& random) {
  constexpr const char* kWords[] = {
      "bf16",  "f8",   "f4",   "f6",        "i4",      "i8",
      "f32",   "xf32", "f64",  "bfloat8_b", "mi300x",  "mi355x",
      "mi210", "h100", "a100", "gfx1201",   "gfx1100", "3.2"};
  if (text.size() < 16 && random() % 2 == 0)
    return kWords[random() % std::size(kWords)];
  const size_t size = text.size();
  text.resize(size + 64);
  text.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(text.data()), size,
                               text.size()));
  return text;
}

}  // namespace

void Mutate(google::protobuf::Message& message, std::minstd_rand& random) {
  const google::protobuf::Descriptor& type = *message.GetDescriptor();
  const google::protobuf::Reflection& in = *message.GetReflection();
  if (type.field_count() == 0) return;
  const FieldDescriptor* field =
      type.field(static_cast<int>(random() % type.field_count()));
  if (random() % 16 == 0) return in.ClearField(&message, field);
  const bool is_list = field->is_repeated();
  // A list's last entry is the one to change, so first another may move there.
  const int size = is_list ? in.FieldSize(message, field) : 0;
  if (size > 0)
    in.SwapElements(&message, field, static_cast<int>(random() % size),
                    size - 1);
  const bool grows = size == 0 || random() % 4 == 0;

  if (field->message_type() != nullptr) {
    if (!is_list) return Mutate(*in.MutableMessage(&message, field), random);
    if (grows) in.AddMessage(&message, field);
    if (grows && size > 0) {
      in.MutableRepeatedMessage(&message, field, size)
          ->CopyFrom(in.GetRepeatedMessage(message, field, 0));
    }
    return Mutate(*in.MutableRepeatedMessage(&message, field,
                                             in.FieldSize(message, field) - 1),
                  random);
  }
  if (!grows) in.RemoveLast(&message, field);
#define TILEPLAN_PUT(Type, value)                       \
  return is_list ? in.Add##Type(&message, field, value) \
                 : in.Set##Type(&message, field, value)
  const double reals[] = {0.5, 1, -1, 1e300, 1e-300, NAN, INFINITY};
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      TILEPLAN_PUT(Int32, static_cast<int32_t>(AnyInteger(random, 32)));
    case FieldDescriptor::CPPTYPE_INT64:
      TILEPLAN_PUT(Int64, AnyInteger(random, 64));
    case FieldDescriptor::CPPTYPE_DOUBLE:
      TILEPLAN_PUT(Double, reals[random() % std::size(reals)]);
    case FieldDescriptor::CPPTYPE_BOOL:
      TILEPLAN_PUT(Bool, random() % 2 == 0);
    case FieldDescriptor::CPPTYPE_ENUM:
      TILEPLAN_PUT(
          EnumValue,
          static_cast<int>(random() % field->enum_type()->value_count()));
    case FieldDescriptor::CPPTYPE_STRING:
      TILEPLAN_PUT(
          String, AnyText(is_list ? "" : in.GetString(message, field), random));
    default:
      return;
  }
#undef TILEPLAN_PUT
}

}  // namespace tileplan::fuzz
