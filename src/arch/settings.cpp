#include "arch/settings.h"

#include "arch/builtin_files.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

#include <toml++/toml.h>

#include <algorithm>
#include <filesystem>

namespace heddle::arch {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view formatVersion = "1";
constexpr size_t maxFileBytes = 32 << 10;
constexpr unsigned maxKeyParts = 4, maxBases = 16;

constexpr std::array<std::string_view, 4> provenanceNames = {"unstated", "documented", "measured",
                                                             "estimated"};

struct Kind {
  std::string_view noun, folder;
};
constexpr Kind boardKind{"board", "boards/"}, chipKind{"chip", "boards/chips/"};

struct Source {
  std::string path, text;
};

std::string_view stem(std::string_view path) {
  path.remove_prefix(path.rfind('/') + 1);
  return path.substr(0, path.rfind('.'));
}

std::string normalisedId(std::string_view name) {
  std::string id = toLower(name);
  std::erase_if(id, [](char c) { return c == ' ' || c == '-' || c == '_'; });
  return id;
}

bool isOfKind(const BuiltinFile& file, Kind kind) {
  return file.path.substr(0, file.path.rfind('/') + 1) == kind.folder;
}

std::vector<std::string_view> builtinIds(Kind kind) {
  std::vector<std::string_view> ids;
  for (const BuiltinFile& file : builtinFiles())
    if (isOfKind(file, kind)) ids.push_back(stem(file.path));
  return ids;
}

const BuiltinFile* findBuiltin(Kind kind, std::string_view name) {
  const std::string id = normalisedId(name);
  for (const BuiltinFile& file : builtinFiles())
    if (isOfKind(file, kind) && stem(file.path) == id) return &file;
  return nullptr;
}

/// A path in a file is relative to that file, which `mention` then points into.
Source findSource(Kind kind, std::string_view name, const Setting* mention) {
  if (const BuiltinFile* file = findBuiltin(kind, name))
    return {std::string(file->path), std::string(file->text)};

  const std::string place = mention ? mention->place() + ": " : "";
  const fs::path path = mention ? fs::path(mention->file).parent_path() / name : fs::path(name);
  std::error_code ignored;
  if (fs::is_regular_file(path, ignored)) {
    if (fs::file_size(path) > maxFileBytes)
      fail("{}: a {} file may be at most {} KB", path.string(), kind.noun, maxFileBytes >> 10);
    return {path, readFile(path)};
  }
  if (name.find('/') != std::string_view::npos || name.ends_with(".toml"))
    fail("{}there is no {} file '{}'", place, kind.noun, path.string());
  fail("{}unknown {} '{}'; did you mean '{}'? `heddle gpus` lists them", place, kind.noun, name,
       nearestWord(normalisedId(name), builtinIds(kind)));
}

class Flattener {
public:
  explicit Flattener(const Source& source) : source_(source) {}

  Settings run() {
    toml::table root;
    try {
      root = toml::parse(source_.text);
    } catch (const toml::parse_error& error) {
      fail("{}:{}: {}", source_.path, error.source().begin.line, error.description());
    }
    for (const auto& [key, node] : root) {
      const auto* const label = std::ranges::find(provenanceNames, key.str());
      if (label != provenanceNames.end() && node.is_table())
        add(node, "", static_cast<Provenance>(label - provenanceNames.begin()), 0);
      else
        add(node, std::string(key), Provenance::Unstated, 1);
    }
    return std::move(settings_);
  }

private:
  void add(const toml::node& node, const std::string& key, Provenance provenance, unsigned parts) {
    Setting setting{{}, provenance, source_.path, node.source().begin.line};
    if (parts > maxKeyParts) fail("{}: '{}' is nested too deeply", setting.place(), key);
    if (const toml::table* table = node.as_table()) {
      for (const auto& [part, child] : *table)
        add(child, fmt::format("{}{}{}", key, key.empty() ? "" : ".", part.str()), provenance,
            parts + 1);
      return;
    }
    if (const toml::array* list = node.as_array())
      for (const toml::node& item : *list) setting.items.push_back(scalar(item, key, setting));
    else
      setting.items.push_back(scalar(node, key, setting));
    const auto [existing, isNew] = settings_.try_emplace(key, std::move(setting));
    if (!isNew)
      fail("{}: '{}' is set again on line {}", existing->second.place(), key,
           node.source().begin.line);
  }

  static std::string scalar(const toml::node& node, const std::string& key, const Setting& at) {
    if (const auto* text = node.as_string()) return text->get();
    if (const auto* integer = node.as_integer()) return std::to_string(integer->get());
    if (const auto* real = node.as_floating_point()) return fmt::format("{}", real->get());
    if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
    fail("{}: '{}' must be a number, a string, true or false, or a list of them", at.place(), key);
  }

  const Source& source_;
  Settings settings_;
};

/// A file's settings over those of its chain of bases.
Settings readChain(Kind kind, std::string_view name, const Setting* mention, unsigned depth = 0) {
  const Source source = findSource(kind, name, mention);
  Settings settings = Flattener(source).run();

  const auto version = settings.extract("version");
  if (!version) fail("{}: a {} file needs `version = {}`", source.path, kind.noun, formatVersion);
  if (version.mapped().text() != formatVersion)
    fail("{}: 'version' is {}, and this Heddle reads version {}", version.mapped().place(),
         version.mapped().text(), formatVersion);

  if (const auto base = settings.extract("base")) {
    if (depth == maxBases)
      fail("{}: 'base' leads round in a circle, or through more than {} files",
           base.mapped().place(), maxBases);
    settings.merge(readChain(kind, base.mapped().text(), &base.mapped(), depth + 1));
  }
  return settings;
}

void applyOverride(Settings& settings, std::string_view assignment) {
  const size_t equals = assignment.find('=');
  if (equals == std::string_view::npos) fail("the setting '{}' is not KEY=VALUE", assignment);
  Setting setting;
  for (const std::string_view item : split(assignment.substr(equals + 1), ','))
    setting.items.emplace_back(trim(item));
  settings.insert_or_assign(std::string(trim(assignment.substr(0, equals))), std::move(setting));
}

} // namespace

std::string_view name(Provenance provenance) {
  return provenanceNames[static_cast<size_t>(provenance)];
}

std::string Setting::place() const {
  return line == 0 ? "the command line" : fmt::format("{}:{}", file, line);
}

std::string Setting::text() const { return join(items, ", "); }

Settings readBoardSettings(std::string_view nameOrPath, std::span<const std::string> overrides) {
  Settings settings = readChain(boardKind, nameOrPath, nullptr);
  for (const std::string& assignment : overrides) applyOverride(settings, assignment);
  if (const auto chip = settings.find("chip"); chip != settings.end())
    settings.merge(readChain(chipKind, chip->second.text(), &chip->second));
  return settings;
}

Settings readChipSettings(std::string_view name) { return readChain(chipKind, name, nullptr); }

std::string boardId(std::string_view nameOrPath) {
  const BuiltinFile* file = findBuiltin(boardKind, nameOrPath);
  return std::string(stem(file ? file->path : nameOrPath));
}

std::vector<std::string_view> boardIds() { return builtinIds(boardKind); }

} // namespace heddle::arch
