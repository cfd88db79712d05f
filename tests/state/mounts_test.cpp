#include <weir/state/files/mounts.hpp>
#include <weir/tests/support/scratch_folder.hpp>

#include <boost/test/unit_test.hpp>

namespace weir {

BOOST_AUTO_TEST_CASE(the_deepest_mount_says_whether_a_folder_is_on_the_network) {
  const scratch_folder folder;
  folder.write("mounts", "/dev/a / ext4 rw 0 0\n"
                         "/dev/b /no\\040such/share/local xfs rw 0 0\n"
                         "auto /no\\040such/share autofs rw 0 0\n"
                         "host:/x /no\\040such/share nfs4 rw 0 0\n"
                         "me@host: /no\\040such/home fuse.sshfs rw 0 0\n");
  const auto type_of = [&](const std::filesystem::path& path) {
    return network_file_system_of(path, folder / "mounts").value_or("local");
  };
  BOOST_TEST(type_of("/no such/share/job.state") == "nfs4");
  BOOST_TEST(type_of("/no such/share/local/job.state") == "local");
  BOOST_TEST(type_of("/no such/shared") == "local");
  BOOST_TEST(type_of("/no such/share/../home") == "fuse.sshfs");
}

} // namespace weir
