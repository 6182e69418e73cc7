#include "conformance/forms.h"

#include <algorithm>
#include <cctype>
#include <fstream>
#include <map>

namespace heddle::conformance {
namespace {

constexpr size_t none = std::string::npos;

std::string replaceAll(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = text.find(from); at != none; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

/// Names that stand for text, used as `<NAME>` or `<NAME argument>`.
class Definitions {
public:
  /// Takes the line if it is `NAME sign text`.
  bool read(const std::string& line, const std::string& sign) {
    const size_t end = line.find(' ');
    if (end == none || line.compare(end + 1, sign.size() + 1, sign + " ") != 0) return false;
    texts_[line.substr(0, end)] = line.substr(end + sign.size() + 2);
    return true;
  }

  std::string apply(std::string text) const {
    for (size_t open = text.find('<'); open != none; open = text.find('<', open)) {
      const size_t end = text.find_first_of(" >", open), close = text.find('>', open);
      const auto found = texts_.find(text.substr(open + 1, end - open - 1));
      if (found == texts_.end()) {
        ++open;
        continue;
      }
      const std::string argument = end < close ? text.substr(end + 1, close - end - 1) : "";
      text.replace(open, close + 1 - open, replaceAll(found->second, "#", argument));
    }
    return text;
  }

private:
  std::map<std::string, std::string> texts_;
};

bool isWordCharacter(char c) { return std::isalnum(c) != 0 || c == '_'; }

/// Reads `a:f32`, `a:f32*4` or `a:f32*8/2` at `at`, and steps over it.
Operand readOperand(const std::string& text, size_t& at) {
  Operand operand{text[at]};
  for (at += 2; isWordCharacter(text[at]);) operand.type += text[at++];
  for (size_t digits = 0; text[at] == '*' || text[at] == '/'; at += 1 + digits) {
    const int number = std::stoi(text.substr(at + 1), &digits);
    operand.count = text[at] == '*' ? number : operand.count / number;
  }
  return operand;
}

Form makeForm(const std::string& text, const std::string& whole) {
  Form form{.text = text};
  for (size_t at = 0; at < whole.size();) {
    if (whole[at + 1] != ':' || (at != 0 && isWordCharacter(whole[at - 1]))) {
      form.code += whole[at++];
      continue;
    }
    const Operand operand = readOperand(whole, at);
    if (operand.count == 0 || operand.isTable()) {
      form.code += operand.registerName();
    } else {
      for (unsigned element = 0; element < operand.count; ++element)
        form.code += (element == 0 ? "{" : ",") + operand.registerName(element);
      form.code += "}";
    }
    if (std::ranges::count(form.operands, operand) == 0) form.operands.push_back(operand);
  }
  return form;
}

/// Expands the first `T=x,y` or `T/U=x/1,y/2` at the start, or else the first `(x|y)`, and then
/// what is left.
void expand(const std::string& line, std::vector<std::string>& results) {
  const size_t end = line.find(' '), equals = line.find('=');
  if (equals < end) {
    const std::vector<std::string> names = split(line.substr(0, equals), "/");
    for (const std::string& choice : split(line.substr(equals + 1, end - equals - 1), ",|")) {
      const std::vector<std::string> values = split(choice, "/");
      std::string rest = line.substr(end + 1);
      for (size_t index = 0; index < names.size(); ++index)
        rest = replaceAll(rest, "$" + names[index], values.at(index));
      expand(rest, results);
    }
  } else if (const size_t open = line.find('('); open != none) {
    const size_t close = line.find(')', open);
    for (const std::string& choice : split(line.substr(open + 1, close - open - 1), "|"))
      expand(line.substr(0, open) + choice + line.substr(close + 1), results);
  } else {
    results.push_back(line);
  }
}

/// Follows a line such as `!threads 128`.
void change(Setting& setting, const std::string& line) {
  const std::string key = line.substr(1, line.find(' ') - 1);
  const std::string value = line.substr(std::min(key.size() + 2, line.size()));
  if (key == "header")
    setting.header = value;
  else if (key == "module")
    setting.module += value + "\n";
  else if (key == "directives")
    setting.directives = value;
  else
    setting.*std::map<std::string, unsigned Setting::*>{{"cases", &Setting::cases},
                                                        {"threads", &Setting::threads},
                                                        {"batch", &Setting::formsPerBatch}}
                 .at(key) = std::stoi(value);
}

} // namespace

unsigned Operand::bits() const {
  if (type == "pred") return 8;
  const size_t digit = type.find_first_of("1368");
  if (type[0] == 'm') return 32;
  const unsigned element = type[0] == 'e' ? 8 : digit == none ? 32 : std::stoi(type.substr(digit));
  return type.ends_with("x2") ? 2 * element : element;
}

std::string Operand::registerName(unsigned element) const {
  const std::string scalar = std::string{'%', name, '_'} + type;
  return count == 0 ? scalar : scalar + "_" + std::to_string(count) + "_" + std::to_string(element);
}

std::vector<std::string> split(const std::string& text, std::string_view separators) {
  std::vector<std::string> parts(1);
  for (const char c : text) {
    if (separators.find(c) != none)
      parts.emplace_back();
    else
      parts.back() += c;
  }
  return parts;
}

std::vector<std::string> expandLines(const std::vector<std::string>& lines) {
  Definitions sets, unused;
  std::vector<std::string> results;
  for (const std::string& line : lines) {
    if (line[0] == '!' || unused.read(line, ":="))
      results.push_back(line);
    else if (!sets.read(line, "="))
      expand(sets.apply(line), results);
  }
  return results;
}

std::vector<std::string> readLines(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot read " + path);
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);)
    if (!line.empty() && line[0] != '#') lines.push_back(line);
  return lines;
}

std::vector<Form> readForms(const std::string& path) {
  std::vector<Form> forms;
  Definitions snippets;
  auto setting = std::make_shared<Setting>();
  for (const std::string& line : expandLines(readLines(path))) {
    if (line[0] == '!') {
      setting = std::make_shared<Setting>(*setting);
      change(*setting, line);
    } else if (!snippets.read(line, ":=")) {
      forms.emplace_back(makeForm(line, snippets.apply(line))).setting = setting;
    }
  }
  return forms;
}

} // namespace heddle::conformance
