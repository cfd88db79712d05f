#include <weir/actors/cluster/link_table.hpp>

#include <algorithm>

namespace weir {
namespace {

constexpr std::size_t ticks_of_silence = 10;

// Bounds on what those who have not said who they are can make this process hold.
constexpr std::ptrdiff_t most_strangers = 256;
constexpr std::size_t most_stranger_bytes = std::size_t{1} << 20;

constexpr std::size_t most_message_bytes = std::size_t{1} << 30;

/// Starts every packet. A message is its envelope and then its body, over one packet or more.
/// CAF drops what it cannot decode without a word, so packets are numbered. A burst is followed by
/// an empty one, which shows whether its last is missing.
struct packet_header {
  std::uint64_t sequence = 0;
  std::uint32_t envelope_bytes = 0;
  std::uint32_t ends_message = 0;
};

constexpr std::size_t packet_header_bytes = sizeof(packet_header);

[[noreturn]] void refuse_packet(const std::string& why) {
  throw error{errc::damaged_state, "a packet is damaged: " + why};
}

} // namespace

link_table::link_table(dispatcher& actors, std::unique_ptr<transport> network, const tuning& limits,
                       listener& owner)
    : network_{std::move(network)}, limits_{limits}, owner_{owner}, timer_{actors, link_address,
                                                                           1} {}

void link_table::keep_ticking() {
  if (!std::exchange(ticking_, true))
    timer_.set(duration{limits_.silence_limit} / ticks_of_silence);
}

link_id link_table::connect(const std::string& where) {
  const link_id link = network_->connect(where);
  links_[link].trusted = true;
  return link;
}

void link_table::trust(link_id link) {
  links_.at(link).trusted = true;
  links_.at(link).ticks_left.reset();
}

void link_table::be_patient(link_id link) {
  links_.at(link).ticks_left =
      ticks_of_silence *
      static_cast<std::size_t>(limits_.join_patience / limits_.silence_limit + 1);
}

void link_table::send(link_id link, const parcel& contents) {
  const auto found = links_.find(link);
  if (found == links_.end() || found->second.closing) return;
  std::string_view envelope = contents.envelope;
  std::string_view body = contents.body.view;
  const std::size_t room = limits_.packet_bytes - packet_header_bytes;
  do {
    const std::string_view of_envelope = envelope.substr(0, room);
    const std::string_view of_body = body.substr(0, room - of_envelope.size());
    envelope.remove_prefix(of_envelope.size());
    body.remove_prefix(of_body.size());
    std::string packet;
    packet.reserve(packet_header_bytes + of_envelope.size() + of_body.size());
    packet.resize(packet_header_bytes);
    store(packet.data(),
          packet_header{found->second.sent++, static_cast<std::uint32_t>(contents.envelope.size()),
                        envelope.empty() && body.empty() ? 1U : 0U});
    packet.append(of_envelope).append(of_body);
    network_->send(link, std::move(packet));
  } while (!envelope.empty() || !body.empty());
  keep_ticking();
}

void link_table::close_gracefully(link_id link, farewell last_words) {
  send(link, std::move(last_words));
  const auto found = links_.find(link);
  if (found == links_.end()) return;
  link_state& state = found->second;
  state.closing = true;
  state.ticks_left = std::min(state.ticks_left.value_or(ticks_of_silence), ticks_of_silence);
}

void link_table::close(link_id link) {
  if (links_.erase(link) > 0) network_->close(link);
}

bool link_table::on(const link_opened& news) {
  if (!news.accepted) return false;
  const auto is_stranger = [](const auto& each) { return !each.second.trusted; };
  if (std::count_if(links_.begin(), links_.end(), is_stranger) >= most_strangers) {
    network_->close(news.link);
    return false;
  }
  links_[news.link].ticks_left = ticks_of_silence;
  keep_ticking();
  return true;
}

std::optional<link_message> link_table::assemble(link_state& state,
                                                 const shared_bytes& packet) const {
  if (packet.view.size() < packet_header_bytes) refuse_packet("it is cut short");
  const auto header = load<packet_header>(packet.view.data());
  if (header.sequence != state.received++) refuse_packet("one before it is missing");
  shared_bytes whole{packet.view.substr(packet_header_bytes), packet.owner};
  if (whole.view.empty()) return std::nullopt;
  if (state.assembled.size() + whole.view.size() >
      (state.trusted ? most_message_bytes : most_stranger_bytes))
    refuse_packet("its message is too long");
  if (header.ends_message == 0 || !state.assembled.empty()) {
    state.assembled.append(whole.view);
    if (header.ends_message == 0) return std::nullopt;
    whole = state.assembled.share();
  }
  if (header.envelope_bytes > whole.view.size()) refuse_packet("its envelope is cut short");
  return unpack(whole.view.substr(0, header.envelope_bytes),
                {whole.view.substr(header.envelope_bytes), whole.owner});
}

void link_table::on(const packet_arrived& packet) {
  const auto found = links_.find(packet.link);
  if (found == links_.end()) return;
  link_state& state = found->second;
  try {
    std::optional<link_message> said = assemble(state, packet.bytes);
    if (!said) return;
    if (!state.closing) return owner_.on_message(packet.link, std::move(*said));
    if (std::holds_alternative<farewell>(*said)) on(link_closed{packet.link, "it has parted too"});
  } catch (const error& cause) {
    const bool other_protocol = cause.code() == errc::incompatible_state;
    // An answer of any kind shows the other end which version this one speaks.
    if (other_protocol && contains(packet.link) && !state.trusted && !state.closing) {
      close_gracefully(packet.link, {close_reason::refused});
      return owner_.on_loss({packet.link, cause.what(), true});
    }
    on(link_closed{packet.link, cause.what(), other_protocol});
  }
}

void link_table::on(const link_closed& loss) {
  if (!contains(loss.link)) return;
  close(loss.link);
  owner_.on_loss(loss);
}

void link_table::on(wake timer) {
  if (!timer_.rings(timer)) return;
  ticking_ = false;
  std::vector<link_id> overdue;
  for (auto& [link, state] : links_) {
    if (state.sent != state.sent_by_tick) send(link, parcel{});
    state.sent_by_tick = state.sent;
    if (!state.ticks_left) continue;
    if ((*state.ticks_left)-- == 0) overdue.push_back(link);
    keep_ticking();
  }
  for (const link_id link : overdue) on(link_closed{link, "it has not answered in time"});
}

std::optional<outgoing> pack_mail(address to, message mail) {
  if (!crosses_nodes(mail)) return std::nullopt;
  return outgoing{to.node, pack(remote_mail{to, std::move(mail)})};
}

} // namespace weir
