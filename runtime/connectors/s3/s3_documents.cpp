#include <weir/runtime/connectors/s3/s3_documents.hpp>

#include <boost/property_tree/ptree.hpp>
#include <boost/property_tree/xml_parser.hpp>

#include <sstream>

namespace weir {
namespace {

using xml_tree = boost::property_tree::ptree;

/// Nothing unless the document is well formed and has that root.
std::optional<xml_tree> xml_root(const std::string& body, const std::string& root) {
  if (body.find('<' + root) == std::string::npos) return std::nullopt;
  try {
    std::istringstream text{body};
    xml_tree document;
    read_xml(text, document);
    return std::move(document.get_child(root));
  } catch (const boost::property_tree::ptree_error&) {
    return std::nullopt;
  }
}

std::vector<std::string> keys_in(const xml_tree& root, const char* entries) {
  std::vector<std::string> keys;
  for (const auto& [tag, entry] : root) {
    if (tag == entries) keys.push_back(entry.get("Key", ""));
  }
  return keys;
}

} // namespace

s3_fault parse_s3_fault(const std::string& body) {
  const auto root = xml_root(body, "Error").value_or(xml_tree{});
  return {root.get("Code", ""), root.get("Message", ""), root.get("Region", "")};
}

std::optional<s3_page> parse_s3_page(const std::string& body) {
  const auto root = xml_root(body, "ListBucketResult").value_or(xml_tree{});
  const std::string truncated = root.get("IsTruncated", "");
  if (truncated != "true" && truncated != "false") return std::nullopt;
  return s3_page{keys_in(root, "Contents"), truncated == "true",
                 root.get("NextContinuationToken", "")};
}

std::string write_s3_deletion(const std::vector<std::string>& keys) {
  xml_tree document;
  document.put("Delete.<xmlattr>.xmlns", "http://s3.amazonaws.com/doc/2006-03-01/");
  for (const std::string& key : keys) document.add_child("Delete.Object", {}).put("Key", key);
  document.put("Delete.Quiet", "true");
  std::ostringstream text;
  write_xml(text, document);
  return text.str();
}

std::optional<std::vector<std::string>> parse_s3_deletion(const std::string& body) {
  const auto root = xml_root(body, "DeleteResult");
  if (!root) return std::nullopt;
  return keys_in(*root, "Error");
}

} // namespace weir
