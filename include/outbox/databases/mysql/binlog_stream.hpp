#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <string>
#include <string_view>
#include <utility>

#include "outbox/databases/mysql/client.hpp"

#ifdef LIBMARIADB
#include <mariadb_rpl.h>
#endif

namespace outbox::detail::mysql {

struct BinlogPosition {
  std::string file;
  std::uint64_t offset = 0;
};

/// The raw packets that a replica gets, through either client library. MariaDB's own reader is passed over, because
/// it fails on events that it does not know, such as MySQL's compressed transaction.
class BinlogStream {
 public:
  /// If the request cannot be sent, `next` fails.
  BinlogStream(MYSQL* db, BinlogPosition from, std::uint32_t server_id) : db_{db}, from_{std::move(from)} {
#ifdef LIBMARIADB
    const std::unique_ptr<MARIADB_RPL, void (*)(MARIADB_RPL*)> request{mariadb_rpl_init(db), mariadb_rpl_close};
    if (!request) throw std::bad_alloc{};
    mariadb_rpl_optionsv(request.get(), MARIADB_RPL_FILENAME, from_.file.c_str(), from_.file.size());
    mariadb_rpl_optionsv(request.get(), MARIADB_RPL_START, static_cast<unsigned long>(from_.offset));
    mariadb_rpl_optionsv(request.get(), MARIADB_RPL_SERVER_ID, server_id);
    open_ = mariadb_rpl_open(request.get()) == 0;
#else
    request_.file_name = from_.file.c_str();
    request_.start_position = from_.offset;
    request_.server_id = server_id;
    open_ = mysql_binlog_open(db, &request_) == 0;
#endif
  }
  BinlogStream(const BinlogStream&) = delete;
  BinlogStream& operator=(const BinlogStream&) = delete;

  /// An event, valid until the next call. Empty when the stream has failed or ended.
  std::string_view next() {
    if (!open_) return {};
#ifdef LIBMARIADB
    const unsigned long size = mysql_net_read_packet(db_);
    open_ = size != packet_error;
    const unsigned char* packet = db_->net.read_pos;
#else
    open_ = mysql_binlog_fetch(db_, &request_) == 0;
    const unsigned long size = request_.size;
    const unsigned char* packet = request_.buffer;
#endif
    // An event follows a zero.
    open_ = open_ && size > 1 && packet[0] == 0;
    return open_ ? std::string_view{reinterpret_cast<const char*>(packet + 1), size - 1} : std::string_view{};
  }

 private:
  MYSQL* db_;
  BinlogPosition from_;
#ifndef LIBMARIADB
  MYSQL_RPL request_{};
#endif
  bool open_ = false;
};

}  // namespace outbox::detail::mysql
