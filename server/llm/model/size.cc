#include "server/llm/model/size.h"

#include "server/base/arithmetic.h"

namespace tileplan::llm {

Layers LayerRange(int64_t first, int64_t end) {
  const Layers all = ~Layers();
  return (all << first) & ~(all << end);
}

int64_t Size::On(int64_t ways) const {
  int64_t size = fixed;
  for (const Part& part : parts) {
    size += CeilDiv(part.extent.count, ways) * part.each;
  }
  return RoundUp(size, multiple);
}

Size operator+(Size a, const Size& b) {
  a.fixed += b.fixed;
  a.parts.insert(a.parts.end(), b.parts.begin(), b.parts.end());
  return a;
}

Size operator*(Size size, int64_t factor) {
  size.fixed *= factor;
  for (Size::Part& part : size.parts) part.each *= factor;
  return size;
}

}  // namespace tileplan::llm
