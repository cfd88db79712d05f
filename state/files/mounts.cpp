#include <weir/state/files/mounts.hpp>

#include <mntent.h>

#include <algorithm>
#include <array>
#include <memory>
#include <string_view>

namespace weir {
namespace {

/// Not 9p and virtiofs, by which a virtual machine or sandbox sees the disk of its own host.
bool is_network_type(std::string_view type) {
  if (type.starts_with("fuse.")) type.remove_prefix(std::string_view{"fuse."}.size());
  constexpr std::string_view known =
      " afs beegfs blobfuse blobfuse2 ceph ceph-fuse cifs coda curlftpfs davfs gcsfuse geesefs "
      "gfs2 glusterfs goofys gpfs gvfsd-fuse juicefs lustre mfs mountpoint-s3 ncpfs nfs nfs4 ocfs2 "
      "orangefs panfs pvfs2 rclone s3fs seaweedfs smb3 smbfs sshfs wekafs ";
  return known.find(' ' + std::string{type} + ' ') != std::string_view::npos;
}

} // namespace

std::optional<std::string> network_file_system_of(const std::filesystem::path& path,
                                                  const std::filesystem::path& table) {
  std::error_code unknown;
  const auto real = std::filesystem::weakly_canonical(absolute(path, unknown), unknown);
  const std::unique_ptr<FILE, int (*)(FILE*)> mounts{::setmntent(table.c_str(), "re"), ::endmntent};
  std::string type;
  std::size_t deepest = 0;
  mntent entry{};
  std::array<char, 8192> text{};
  while (mounts && ::getmntent_r(mounts.get(), &entry, text.data(), text.size()) != nullptr) {
    const std::filesystem::path point = entry.mnt_dir;
    const bool holds =
        std::mismatch(point.begin(), point.end(), real.begin(), real.end()).first == point.end();
    // Of two mounts at one point, the later hides the earlier.
    if (!holds || point.native().size() < deepest) continue;
    deepest = point.native().size();
    type = entry.mnt_type;
  }
  return is_network_type(type) ? std::optional{type} : std::nullopt;
}

} // namespace weir
