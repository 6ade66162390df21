#include "base/next_symbol.hpp"

#include <link.h>

#include <cstdint>
#include <cstdlib>
#include <span>

#include "base/runtime_log.hpp"

// NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as numbers

namespace dunlin::detail {
namespace {

std::span<const ElfW(Phdr)> segments_of(const dl_phdr_info& module) noexcept {
  return {module.dlpi_phdr, module.dlpi_phnum};
}

template <class T>
const T* dynamic_table(const dl_phdr_info& module, ElfW(Sxword) tag) noexcept {
  for (const ElfW(Phdr) & segment : segments_of(module)) {
    if (segment.p_type != PT_DYNAMIC) continue;
    for (const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(module.dlpi_addr + segment.p_vaddr);
         entry->d_tag != DT_NULL; ++entry) {
      const ElfW(Addr) address = entry->d_un.d_ptr;  // the loader has relocated all but the vDSO's
      if (entry->d_tag == tag)
        return reinterpret_cast<T*>(address + (address < module.dlpi_addr ? module.dlpi_addr : 0));
    }
  }
  return nullptr;
}

/// The default version of the function `prefix` + `name`, by the module's GNU hash table; or null.
void* exported_by(const dl_phdr_info& module, std::string_view prefix, std::string_view name) noexcept {
  struct Header {
    std::uint32_t buckets, first_symbol, filter_words, filter_shift;
  };
  constexpr ElfW(Half) old_version = 0x8000;
  const auto* header = dynamic_table<Header>(module, DT_GNU_HASH);
  if (header == nullptr || header->buckets == 0) return nullptr;
  const auto* symbols = dynamic_table<ElfW(Sym)>(module, DT_SYMTAB);
  const auto* names = dynamic_table<char>(module, DT_STRTAB);
  const auto* versions = dynamic_table<ElfW(Half)>(module, DT_VERSYM);
  const auto* filter = reinterpret_cast<const ElfW(Addr)*>(header + 1);
  const auto* buckets = reinterpret_cast<const std::uint32_t*>(filter + header->filter_words);
  const std::uint32_t* chains = buckets + header->buckets;

  std::uint32_t hash = 5381;
  for (const std::string_view part : {prefix, name}) {
    for (const char c : part) hash = hash * 33 + static_cast<unsigned char>(c);
  }
  for (std::uint32_t i = buckets[hash % header->buckets]; i != 0; ++i) {
    const std::string_view found = names + symbols[i].st_name;
    if (found.starts_with(prefix) && found.substr(prefix.size()) == name && symbols[i].st_shndx != SHN_UNDEF &&
        (versions == nullptr || (versions[i] & old_version) == 0)) {
      return reinterpret_cast<void*>(module.dlpi_addr + symbols[i].st_value);
    }
    if ((chains[i - header->first_symbol] & 1) != 0) break;
  }
  return nullptr;
}

bool holds_this_code(const dl_phdr_info& module) noexcept {
  const auto here = reinterpret_cast<ElfW(Addr)>(&holds_this_code) - module.dlpi_addr;
  for (const ElfW(Phdr) & segment : segments_of(module)) {
    if (segment.p_type == PT_LOAD && here - segment.p_vaddr < segment.p_memsz) return true;
  }
  return false;
}

}  // namespace

void* next_symbol(std::string_view name) noexcept {
  struct Search {
    std::string_view name;
    void* found = nullptr;
    bool is_past_dunlin = false;
  } search{.name = name};
  const auto look = [](dl_phdr_info* module, std::size_t /*size*/, void* data) {
    auto& [wanted, found, is_past_dunlin] = *static_cast<Search*>(data);
    const bool is_own = holds_this_code(*module);
    is_past_dunlin |= is_own;
    // clang links a sanitizer into the executable, where dunlin's function takes the place of its alias.
    void* const exported = exported_by(*module, is_own ? "__interceptor_" : "", wanted);
    if (exported != nullptr) found = exported;
    return exported != nullptr && is_past_dunlin ? 1 : 0;
  };
  dl_iterate_phdr(look, &search);
  if (search.found != nullptr) return search.found;
  log_from_runtime<Severity::fatal>("cannot find {}; a program must link libc dynamically", name);
  std::abort();
}

}  // namespace dunlin::detail

// NOLINTEND(performance-no-int-to-ptr)
