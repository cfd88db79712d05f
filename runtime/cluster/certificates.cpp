#include <weir/runtime/cluster/certificates.hpp>

#include <weir/serialization/base/error.hpp>

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <fcntl.h>
#include <unistd.h>

#include <memory>
#include <set>
#include <system_error>

namespace weir {
namespace {

namespace fs = std::filesystem;

constexpr const char* authority_key_file = "ca-key.pem";

/// The CA outlasts the certificates, so that they can be renewed one node at a time.
constexpr std::chrono::days authority_lifetime{36500};

template <class T>
using openssl_ptr = std::unique_ptr<T, void (*)(T*)>;

using key_ptr = openssl_ptr<EVP_PKEY>;
using certificate_ptr = openssl_ptr<X509>;

std::string openssl_reason() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason == nullptr ? "no reason given" : reason;
}

void require_of_openssl(bool worked) {
  if (!worked) throw error{errc::io, "cannot make a certificate: " + openssl_reason()};
}

[[noreturn]] void refuse_file(const fs::path& file, const std::string& why) {
  ERR_clear_error();
  throw error{errc::invalid_job, fmt::format("cannot use {}: {}", file.string(), why)};
}

int no_passphrase(char* /*to*/, int /*size*/, int /*writing*/, void* /*context*/) { return -1; }

template <class T>
openssl_ptr<T> read_pem(const fs::path& file, T* (*read)(BIO*, T**, pem_password_cb*, void*),
                        void (*release)(T*), const char* what) {
  const openssl_ptr<BIO> input{BIO_new_file(file.c_str(), "r"), BIO_free_all};
  if (!input) {
    refuse_file(file, std::generic_category().message(errno) +
                          "; --tls takes one of the folders that `weir certs DIR` makes in DIR");
  }
  openssl_ptr<T> found{read(input.get(), nullptr, no_passphrase, nullptr), release};
  if (!found) refuse_file(file, fmt::format("it is not {} in PEM format", what));
  return found;
}

certificate_ptr read_certificate(const fs::path& file) {
  return read_pem(file, PEM_read_bio_X509, X509_free, "a certificate");
}

key_ptr read_key(const fs::path& file, X509* owner) {
  key_ptr key = read_pem(file, PEM_read_bio_PrivateKey, EVP_PKEY_free, "an unencrypted key");
  if (X509_check_private_key(owner, key.get()) != 1)
    refuse_file(file, "it does not belong to the certificate beside it");
  return key;
}

struct identity {
  certificate_ptr certificate;
  key_ptr key;
};

/// Without an `issuer`, it is a CA.
identity make_identity(const std::string& name, const identity* issuer,
                       std::chrono::days lifetime) {
  identity made{{X509_new(), X509_free}, {EVP_EC_gen("P-256"), EVP_PKEY_free}};
  const openssl_ptr<BIGNUM> serial{BN_new(), BN_free};
  require_of_openssl(made.certificate && made.key && serial);
  X509* const own = made.certificate.get();
  const identity& signer = issuer == nullptr ? made : *issuer;
  // It starts a day early, for machines whose clocks are behind.
  require_of_openssl(
      X509_set_version(own, X509_VERSION_3) == 1 &&
      BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1 &&
      BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(own)) != nullptr &&
      X509_time_adj_ex(X509_getm_notBefore(own), -1, 0, nullptr) != nullptr &&
      X509_time_adj_ex(X509_getm_notAfter(own), static_cast<int>(lifetime.count()), 0, nullptr) !=
          nullptr &&
      X509_NAME_add_entry_by_txt(X509_get_subject_name(own), "CN", MBSTRING_UTF8,
                                 reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1,
                                 0) == 1 &&
      X509_set_issuer_name(own, X509_get_subject_name(signer.certificate.get())) == 1 &&
      X509_set_pubkey(own, made.key.get()) == 1);

  X509V3_CTX context{};
  X509V3_set_ctx(&context, signer.certificate.get(), own, nullptr, nullptr, 0);
  const auto extend = [&](int kind, const char* value) {
    const openssl_ptr<X509_EXTENSION> extension{X509V3_EXT_conf_nid(nullptr, &context, kind, value),
                                                X509_EXTENSION_free};
    require_of_openssl(extension && X509_add_ext(own, extension.get(), -1) == 1);
  };
  extend(NID_subject_key_identifier, "hash");
  if (issuer == nullptr) {
    extend(NID_basic_constraints, "critical,CA:TRUE,pathlen:0");
    extend(NID_key_usage, "critical,keyCertSign");
  } else {
    extend(NID_basic_constraints, "critical,CA:FALSE");
    extend(NID_key_usage, "critical,digitalSignature");
    extend(NID_ext_key_usage, "serverAuth,clientAuth");
    extend(NID_authority_key_identifier, "keyid");
  }
  require_of_openssl(X509_sign(own, signer.key.get(), EVP_sha256()) > 0);
  return made;
}

template <class Write>
void write_new(const fs::path& file, mode_t mode, Write write) {
  const int descriptor = open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  const openssl_ptr<BIO> output{descriptor < 0 ? nullptr : BIO_new_fd(descriptor, BIO_CLOSE),
                                BIO_free_all};
  if (output && write(output.get()) == 1 && fsync(descriptor) == 0) return;
  throw error{errc::io, fmt::format("cannot write {}: {}", file.string(),
                                    std::generic_category().message(errno))};
}

void write_certificate(const fs::path& file, const identity& of) {
  write_new(file, 0644, [&](BIO* to) { return PEM_write_bio_X509(to, of.certificate.get()); });
}

void write_key(const fs::path& file, const identity& of) {
  write_new(file, 0600, [&](BIO* to) {
    return PEM_write_bio_PrivateKey(to, of.key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });
}

void make_folder(const fs::path& folder) {
  std::error_code failure;
  fs::create_directories(folder, failure);
  if (failure)
    throw error{errc::io, fmt::format("cannot make {}: {}", folder.string(), failure.message())};
}

identity authority_in(const fs::path& folder) {
  if (fs::exists(folder / authority_file)) {
    certificate_ptr certificate = read_certificate(folder / authority_file);
    if (!fs::exists(folder / authority_key_file))
      refuse_file(folder, "it lacks the CA's key; give the folder in which the CA was made");
    key_ptr key = read_key(folder / authority_key_file, certificate.get());
    return {std::move(certificate), std::move(key)};
  }
  identity made = make_identity("weir cluster CA", nullptr, authority_lifetime);
  make_folder(folder);
  write_key(folder / authority_key_file, made);
  write_certificate(folder / authority_file, made);
  return made;
}

} // namespace

void make_certificates(const fs::path& folder, const std::vector<std::string>& nodes,
                       std::chrono::days lifetime) {
  std::set<std::string> seen;
  for (const std::string& node : nodes) {
    if (node.empty() || node.size() > 64 || node.starts_with('.') || node.ends_with(".pem") ||
        node.find('/') != std::string::npos || !seen.insert(node).second) {
      throw error{errc::invalid_job,
                  fmt::format("'{}' cannot name a node; give each a plain name of its own, of at "
                              "most 64 characters",
                              node)};
    }
    if (fs::exists(folder / node)) {
      throw error{errc::invalid_job,
                  fmt::format("{} already exists; choose another name, or remove it to renew it",
                              (folder / node).string())};
    }
  }
  const identity authority = authority_in(folder);
  for (const std::string& node : nodes) {
    const identity made = make_identity(node, &authority, lifetime);
    make_folder(folder / node);
    write_certificate(folder / node / authority_file, authority);
    write_certificate(folder / node / certificate_file, made);
    write_key(folder / node / key_file, made);
  }
}

void check_certificates(const fs::path& folder) {
  const fs::path own = folder / certificate_file;
  read_certificate(folder / authority_file);
  const certificate_ptr certificate = read_certificate(own);
  read_key(folder / key_file, certificate.get());

  // Loaded as a link would load them, with any intermediate certificates.
  const openssl_ptr<SSL_CTX> context{SSL_CTX_new(TLS_method()), SSL_CTX_free};
  const openssl_ptr<X509_STORE_CTX> check{X509_STORE_CTX_new(), X509_STORE_CTX_free};
  STACK_OF(X509)* chain = nullptr;
  if (!context || !check ||
      SSL_CTX_load_verify_file(context.get(), (folder / authority_file).c_str()) != 1)
    refuse_file(folder / authority_file, openssl_reason());
  if (SSL_CTX_use_certificate_chain_file(context.get(), own.c_str()) != 1 ||
      SSL_CTX_get0_chain_certs(context.get(), &chain) != 1 ||
      X509_STORE_CTX_init(check.get(), SSL_CTX_get_cert_store(context.get()), certificate.get(),
                          chain) != 1)
    refuse_file(own, openssl_reason());
  if (X509_verify_cert(check.get()) != 1) {
    refuse_file(own,
                fmt::format("{} does not vouch for it ({}); make a new one with `weir certs`",
                            authority_file,
                            X509_verify_cert_error_string(X509_STORE_CTX_get_error(check.get()))));
  }
}

std::optional<std::string> take_tls_refusal() {
  const unsigned long failure = ERR_peek_last_error();
  ERR_clear_error();
  const int reason = ERR_GET_REASON(failure);
  if (ERR_GET_LIB(failure) != ERR_LIB_SSL || reason == SSL_R_UNEXPECTED_EOF_WHILE_READING)
    return std::nullopt;
  const char* text = ERR_reason_error_string(failure);
  return fmt::format("TLS has failed ({}); {}", text == nullptr ? "no reason given" : text,
                     reason == SSL_R_WRONG_VERSION_NUMBER
                         ? "every process of a cluster needs --tls if one has it"
                         : "both ends need a valid certificate from the same CA");
}

} // namespace weir
