// The Python extension module. It is private to tileplan._in_process, which
// says what each function takes and gives.

#include <Python.h>

#include <memory>
#include <new>
#include <optional>
#include <string>
#include <utility>

#include "server/base/error.h"
#include "server/embedded/core.h"
#include "server/embedded/python_host.h"
#include "server/rpc/convert/errors.h"

namespace tileplan::embedded {
namespace {

constexpr char kCoreName[] = "tileplan.Core";
constexpr char kRankerName[] = "tileplan.PreparedRanker";
constexpr char kCurveName[] = "tileplan.LatencyCurve";
// Work is bounded by the limits, so the short cuts need no deadline.
constexpr double kDayS = 86400;

// Converters for PyArg_ParseTuple.
int AsBytes(PyObject* object, absl::string_view* bytes) {
  char* data = nullptr;
  Py_ssize_t size = 0;
  if (PyBytes_AsStringAndSize(object, &data, &size) != 0) return 0;
  *bytes = {data, static_cast<size_t>(size)};
  return 1;
}

template <typename T, const char* kName>
int AsCapsule(PyObject* object, T** pointer) {
  *pointer = static_cast<T*>(PyCapsule_GetPointer(object, kName));
  return *pointer == nullptr ? 0 : 1;
}

constexpr auto kAsCore = AsCapsule<Core, kCoreName>;
constexpr auto kAsRanker = AsCapsule<PreparedRanker, kRankerName>;
constexpr auto kAsCurve = AsCapsule<LatencyCurve, kCurveName>;

// None if it is empty.
template <const char* kName, typename T>
PyObject* NewCapsule(std::unique_ptr<T> value) {
  if (!value) return Py_NewRef(Py_None);
  return PyCapsule_New(value.release(), kName, [](PyObject* capsule) {
    delete static_cast<T*>(PyCapsule_GetPointer(capsule, kName));
  });
}

template <typename T>
std::unique_ptr<T> Boxed(std::optional<T> value) {
  return value ? std::make_unique<T>(*std::move(value)) : nullptr;
}

PyObject* NewBytes(const std::string& bytes) {
  return PyBytes_FromStringAndSize(bytes.data(), std::ssize(bytes));
}

PyObject* NewError(const absl::Status& status) {
  v1::Error error;
  ToProto(status, error);
  return Py_BuildValue("ON", Py_None, NewBytes(error.SerializeAsString()));
}

PyObject* Start(PyObject* /*module*/, PyObject* arguments) {
  absl::string_view probe_path;
  if (PyArg_ParseTuple(arguments, "O&", AsBytes, &probe_path) == 0)
    return nullptr;
  absl::StatusOr<std::unique_ptr<Core>> core;
  PythonHost host(kDayS);
  const auto start = [&]() -> decltype(core) {
    // With the GIL, so that no thread of Python's changes the environment.
    TILEPLAN_ASSIGN_OR_RETURN(Settings settings, ReadSettings());
    settings.planning.probe.program = std::string(probe_path);
    host.ExpectDelay();
    return Core::Start(std::move(settings));
  };
  if (!host.Run([&] { core = start(); })) return nullptr;
  if (!core.ok()) {
    const absl::string_view message = core.status().message();
    return Py_BuildValue("ON", Py_None, NewBytes(std::string(message)));
  }
  // Never freed, as a daemon thread may be in it while the process exits.
  return Py_BuildValue("NO", PyCapsule_New(core->release(), kCoreName, nullptr),
                       Py_None);
}

PyObject* Answer(PyObject* /*module*/, PyObject* arguments) {
  Core* core = nullptr;
  const char* method = nullptr;
  absl::string_view request;
  double timeout_s = 0;
  if (PyArg_ParseTuple(arguments, "O&sO&d", kAsCore, &core, &method, AsBytes,
                       &request, &timeout_s) == 0)
    return nullptr;
  absl::StatusOr<std::string> reply;
  PythonHost host(timeout_s);
  const auto answer = [&] {
    host.ExpectDelay();
    reply = core->Answer(method, request, host);
  };
  if (!host.Run(answer)) return nullptr;
  if (host.is_late())
    return NewError(
        absl::DeadlineExceededError("no answer was ready within timeout_s"));
  return reply.ok() ? Py_BuildValue("NO", NewBytes(*reply), Py_None)
                    : NewError(reply.status());
}

PyObject* Prepare(PyObject* /*module*/, PyObject* arguments) {
  Core* core = nullptr;
  absl::string_view request;
  if (PyArg_ParseTuple(arguments, "O&O&", kAsCore, &core, AsBytes, &request) ==
      0)
    return nullptr;
  std::unique_ptr<PreparedRanker> prepared;
  PythonHost host(kDayS);
  if (!host.Run([&] { prepared = Boxed(core->Prepare(request, host)); }))
    return nullptr;
  return NewCapsule<kRankerName>(std::move(prepared));
}

PyObject* Rank(PyObject* /*module*/, PyObject* arguments) {
  Core* core = nullptr;
  PreparedRanker* prepared = nullptr;
  absl::string_view format;
  Mnk sizes;
  if (PyArg_ParseTuple(arguments, "O&O&O&LLL", kAsCore, &core, kAsRanker,
                       &prepared, AsBytes, &format, &sizes.m, &sizes.n,
                       &sizes.k) == 0)
    return nullptr;
  std::optional<std::string> ranking;
  PythonHost host(kDayS);
  if (!host.Run([&] { ranking = core->Rank(*prepared, format, sizes, host); }))
    return nullptr;
  return ranking ? NewBytes(*ranking) : Py_NewRef(Py_None);
}

PyObject* Curve(PyObject* /*module*/, PyObject* arguments) {
  Core* core = nullptr;
  PreparedRanker* prepared = nullptr;
  absl::string_view format;
  if (PyArg_ParseTuple(arguments, "O&O&O&", kAsCore, &core, kAsRanker,
                       &prepared, AsBytes, &format) == 0)
    return nullptr;
  std::unique_ptr<LatencyCurve> curve;
  PythonHost host(kDayS);
  if (!host.Run([&] { curve = Boxed(core->Curve(*prepared, format, host)); }))
    return nullptr;
  return NewCapsule<kCurveName>(std::move(curve));
}

// It takes no lock and no time, and so needs no host.
PyObject* Cycles(PyObject* /*module*/, PyObject* arguments) try {
  LatencyCurve* curve = nullptr;
  Mnk sizes;
  if (PyArg_ParseTuple(arguments, "O&LLL", kAsCurve, &curve, &sizes.m, &sizes.n,
                       &sizes.k) == 0)
    return nullptr;
  const std::optional<double> cycles = curve->Cycles(sizes);
  return cycles ? PyFloat_FromDouble(*cycles) : Py_NewRef(Py_None);
} catch (const std::bad_alloc&) {
  return PyErr_NoMemory();
}

PyObject* BeforeFork(PyObject* /*module*/, PyObject* /*unused*/) {
  PyThreadState* const released = PyEval_SaveThread();
  Gate().Close();
  PyEval_RestoreThread(released);
  return Py_NewRef(Py_None);
}

PyObject* AfterForkInParent(PyObject* /*module*/, PyObject* /*unused*/) {
  Gate().Open();
  return Py_NewRef(Py_None);
}

PyObject* AfterForkInChild(PyObject* /*module*/, PyObject* /*unused*/) {
  ReplaceGate();
  return Py_NewRef(Py_None);
}

PyMethodDef functions[] = {
    {"start", Start, METH_VARARGS},
    {"answer", Answer, METH_VARARGS},
    {"prepare", Prepare, METH_VARARGS},
    {"rank", Rank, METH_VARARGS},
    {"curve", Curve, METH_VARARGS},
    {"cycles", Cycles, METH_VARARGS},
    {"before_fork", BeforeFork, METH_NOARGS},
    {"after_fork_in_parent", AfterForkInParent, METH_NOARGS},
    {"after_fork_in_child", AfterForkInChild, METH_NOARGS},
    {}};

PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_core", nullptr, -1,
                          functions};

}  // namespace
}  // namespace tileplan::embedded

// NOLINTNEXTLINE: Python fixes the name.
PyMODINIT_FUNC PyInit__core() {
  return PyModule_Create(&tileplan::embedded::definition);
}
