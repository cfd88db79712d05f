#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace weir {

// The files in the folder of one node.
inline constexpr const char* authority_file = "ca.pem";
inline constexpr const char* certificate_file = "cert.pem";
inline constexpr const char* key_file = "key.pem";

/// Makes a CA in `folder` unless it has one, and a subfolder for each of `nodes` with a certificate
/// from it. Refuses to replace any file.
void make_certificates(const std::filesystem::path& folder, const std::vector<std::string>& nodes,
                       std::chrono::days lifetime);

/// Throws `invalid_job`, naming the file, unless a node could use this folder now.
void check_certificates(const std::filesystem::path& folder);

/// Right after a TLS call has failed on this thread: why, unless the link has merely ended. It
/// empties the thread's queue of errors.
std::optional<std::string> take_tls_refusal();

} // namespace weir
