#include <weir/runtime/connectors/s3/s3_documents.hpp>

#include <boost/property_tree/ptree.hpp>
#include <boost/property_tree/xml_parser.hpp>

#include <sstream>

namespace weir {
namespace {

/// Empty unless the document is well formed and has that root.
boost::property_tree::ptree xml_root(const std::string& body, const std::string& root) {
  if (body.find('<' + root) == std::string::npos) return {};
  try {
    std::istringstream text{body};
    boost::property_tree::ptree document;
    read_xml(text, document);
    return std::move(document.get_child(root));
  } catch (const boost::property_tree::ptree_error&) {
    return {};
  }
}

} // namespace

s3_fault parse_s3_fault(const std::string& body) {
  const auto root = xml_root(body, "Error");
  return {root.get("Code", ""), root.get("Message", ""), root.get("Region", "")};
}

std::optional<s3_page> parse_s3_page(const std::string& body) {
  const auto root = xml_root(body, "ListBucketResult");
  const std::string truncated = root.get("IsTruncated", "");
  if (truncated != "true" && truncated != "false") return std::nullopt;
  s3_page page{{}, truncated == "true", root.get("NextContinuationToken", "")};
  for (const auto& [tag, entry] : root) {
    if (tag == "Contents") page.keys.push_back(entry.get("Key", ""));
  }
  return page;
}

} // namespace weir
