# Writes build_info.cc, given VERSION and the list FILES.
set(hashes ${VERSION})
foreach(path IN LISTS FILES)
  file(SHA256 ${path} hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA256 hash ${hashes})
string(SUBSTRING ${hash} 0 16 fingerprint)

file(WRITE build_info.cc "#include \"server/rpc/build_info.h\"
const char* const tileplan::kVersion = \"${VERSION}\";
const char* const tileplan::kFingerprint = \"${fingerprint}\";
")
