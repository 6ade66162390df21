#include "base/tls_layout.hpp"

#include <dunlin/core/defer.hpp>
#include <dunlin/detail/unique_fd.hpp>

#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/core/demangle.hpp>
#include <optional>
#include <span>
#include <utility>

#include "core/internal/per_thread.hpp"

namespace dunlin::detail {
namespace {

// A goroutine can leave these behind at any park. They are known by name, both as libraries and linked in.
constexpr std::array harmless_libraries = {
    "/libc.so", "/libc-2.", "/libpthread", "/libstdc++", "/libc++", "/libgcc_s", "/libasan", "/libtsan", "/liblsan",
    "/libubsan", "/libclang_rt", "/libjemalloc", "/libtcmalloc", "/libmimalloc", "/libabsl_raw_hash_set",
    // libpq brings these. They have a random generator, a switch for FIPS mode, and buffers for messages.
    "/libgnutls.so", "/libp11-kit.so", "/libcom_err.so"};
constexpr std::array harmless_symbols = {"N6__tsan",        "N6__asan", "N6__lsan",   "N11__sanitizer", "__sancov_",
                                         "L10pglob_copy",   "scandir_", "scandir64_", "__gcov_",        "__once_call",
                                         "N_110get_global", "tsd_tls",  "je_tsd_",    "N8tcmalloc",     "_mi_heap_"};

// protobuf's arenas have a cache, which newer versions also touch whenever they first meet a type. Unlike an
// allocator's, it is read by inline code, and so it is still watched for its address.
constexpr std::string_view library_of_caches = "/libprotobuf";
constexpr std::string_view symbol_of_cache = "ThreadSafeArena13thread_cache_";

constinit const OwnThreadLocal* own_thread_locals = nullptr;

std::ptrdiff_t offset_in_thread(const void* address) noexcept {
  return reinterpret_cast<std::intptr_t>(address) - reinterpret_cast<std::intptr_t>(__builtin_thread_pointer());
}

bool has_any_of(std::string_view text, std::span<const char* const> parts) {
  return std::ranges::any_of(parts, [text](const char* part) { return text.contains(part); });
}

/// One module's thread-locals.
struct TlsBlock {
  std::string path;  // empty for the executable
  std::ptrdiff_t offset;
  std::string initial;
};

struct TlsModules {
  std::vector<TlsBlock> blocks;
  std::size_t reach = 16;      // of the blocks that lie beside the thread pointer; on arm64 two words come first
  std::size_t first_late = 1;  // the loader numbers them from one, in the order in which it loads them
};

/// A library that was opened with `dlopen` has its block on the heap, at no fixed offset, and is left out.
TlsModules find_tls_modules() {
  TlsModules modules;
  const auto look = [](dl_phdr_info* module, std::size_t /*size*/, void* data) {
    auto& [blocks, reach, first_late] = *static_cast<TlsModules*>(data);
    for (const ElfW(Phdr) & segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
      if (segment.p_type != PT_TLS || module->dlpi_tls_data == nullptr) continue;
      const std::ptrdiff_t offset = offset_in_thread(module->dlpi_tls_data);
      const std::size_t room = segment.p_memsz + segment.p_align;
      if (std::cmp_greater(std::abs(offset), reach + room)) continue;
      reach += room;
      if (module->dlpi_tls_modid == first_late) ++first_late;
      if (has_any_of(module->dlpi_name, harmless_libraries)) continue;
      // NOLINTNEXTLINE(performance-no-int-to-ptr): ELF gives addresses as numbers
      const auto* image = reinterpret_cast<const char*>(module->dlpi_addr + segment.p_vaddr);
      blocks.push_back({module->dlpi_name, offset, std::string(image, segment.p_filesz)});
      blocks.back().initial.resize(segment.p_memsz);
    }
    return 0;
  };
  dl_iterate_phdr(look, &modules);
  return modules;
}

bool is_dunlins(std::ptrdiff_t offset) noexcept {
  for (const OwnThreadLocal* own = own_thread_locals; own != nullptr; own = own->next) {
    if (static_cast<std::size_t>(offset - own->offset) < own->size) return true;
  }
  return false;
}

/// All of `block` but dunlin's own.
std::vector<TlsVariable> runs_of(const TlsBlock& block) {
  std::vector<TlsVariable> runs;
  const std::string name = block.path.empty() ? "a thread_local" : "a thread_local of " + block.path;
  std::ptrdiff_t offset = block.offset;
  for (const char byte : block.initial) {
    if (!is_dunlins(offset)) {
      if (runs.empty() || runs.back().offset + std::ssize(runs.back().initial) != offset)
        runs.push_back({offset, "", name, block.path.contains(library_of_caches)});
      runs.back().initial += byte;
    }
    ++offset;
  }
  return runs;
}

/// The same by the executable's symbol table; or nothing, if that has been stripped of local symbols.
std::optional<std::vector<TlsVariable>> variables_of(const TlsBlock& block) {
  const UniqueFd file(open("/proc/self/exe", O_RDONLY | O_CLOEXEC));
  const auto size = static_cast<std::size_t>(lseek(file.get(), 0, SEEK_END));
  void* const mapped = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (mapped == MAP_FAILED) return std::nullopt;
  const Defer unmap([&] { munmap(mapped, size); });
  const char* const elf = static_cast<const char*>(mapped);
  const auto& header = *static_cast<const ElfW(Ehdr)*>(mapped);
  if (header.e_shoff + header.e_shnum * sizeof(ElfW(Shdr)) > size) return std::nullopt;
  const std::span sections(reinterpret_cast<const ElfW(Shdr)*>(elf + header.e_shoff), header.e_shnum);
  const auto table = std::ranges::find(sections, SHT_SYMTAB, &ElfW(Shdr)::sh_type);
  if (table == sections.end()) return std::nullopt;

  std::vector<TlsVariable> variables;
  bool has_locals = false;
  for (const ElfW(Sym) & symbol :
       std::span(reinterpret_cast<const ElfW(Sym)*>(elf + table->sh_offset), table->sh_size / sizeof(ElfW(Sym)))) {
    if (ELF64_ST_TYPE(symbol.st_info) != STT_TLS || symbol.st_shndx == SHN_UNDEF || symbol.st_size == 0) continue;
    if (symbol.st_value + symbol.st_size > block.initial.size()) return std::nullopt;
    has_locals |= ELF64_ST_BIND(symbol.st_info) == STB_LOCAL;
    const char* const name = elf + sections[table->sh_link].sh_offset + symbol.st_name;
    const std::ptrdiff_t offset = block.offset + static_cast<std::ptrdiff_t>(symbol.st_value);
    if (is_dunlins(offset) || has_any_of(name, harmless_symbols)) continue;
    // The name of a guard, which says whether a variable has been constructed, is the variable's with "GV" put in.
    const std::string mangled = std::string_view(name).starts_with("_ZGV") ? std::string("_Z") + (name + 4) : name;
    const std::string readable = mangled.starts_with("_Z") ? boost::core::demangle(mangled.c_str()) : mangled;
    variables.push_back({offset, block.initial.substr(symbol.st_value, symbol.st_size),
                         readable.starts_with("__tls_guard") ? "a thread_local" : "the thread_local " + readable,
                         mangled.contains(symbol_of_cache)});
  }
  return has_locals ? std::optional(std::move(variables)) : std::nullopt;
}

std::vector<TlsVariable> find_thread_locals() {
  std::vector<TlsVariable> all;
  for (const TlsModules modules = find_tls_modules(); const TlsBlock& block : modules.blocks) {
    std::vector<TlsVariable> found = runs_of(block);
    if (!found.empty() && block.path.empty()) found = variables_of(block).value_or(found);
    all.insert(all.end(), found.begin(), found.end());
  }
  std::ranges::sort(all, {}, &TlsVariable::offset);
  return all;
}

}  // namespace

OwnThreadLocal::OwnThreadLocal(const void* address, std::size_t bytes) noexcept
    : offset(offset_in_thread(address)), size(bytes), next(std::exchange(own_thread_locals, this)) {}

std::size_t first_late_tls_module() {
  return find_tls_modules().first_late;
}

const std::vector<TlsVariable>& program_thread_locals() {
  static const auto* const all = new std::vector(find_thread_locals());  // threads may outlive static objects
  return *all;
}

}  // namespace dunlin::detail
