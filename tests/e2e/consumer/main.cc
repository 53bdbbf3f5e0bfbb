#include <iostream>

#include "tileplan/client.h"

int main() {
  tileplan::v1::PlanKernelTableRequest request;
  request.mutable_selection()->mutable_device()->set_name("mi300x");
  request.mutable_problem()->set_m(4096);
  request.mutable_problem()->set_n(7168);
  request.mutable_problem()->set_k(8192);
  request.mutable_problem()->set_a_dtype("bf16");

  tileplan::Client client;
  const absl::StatusOr<tileplan::KernelTable> table =
      client.PlanKernelTable(request);
  if (!table.ok()) {
    std::cerr << table.status() << "\n";
    return 1;
  }
  const tileplan::v1::Mnk& tile = table->Lookup(32).config->tile();
  std::cout << tile.m() << "x" << tile.n() << "x" << tile.k() << "\n";
}
