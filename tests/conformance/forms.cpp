#include "conformance/forms.h"

#include <algorithm>
#include <fstream>

namespace heddle::conformance {
namespace {

constexpr size_t none = std::string::npos;

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts(1);
  for (const char c : text) {
    if (c == separator)
      parts.emplace_back();
    else
      parts.back() += c;
  }
  return parts;
}

std::string replaceAll(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = text.find(from); at != none; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

Form makeForm(const std::string& text) {
  Form form{.text = text};
  for (size_t at = 0; at < text.size();) {
    if (at + 1 == text.size() || text[at + 1] != ':') {
      form.code += text[at++];
      continue;
    }
    const size_t end = std::min(text.find_first_of(" ,;.|}", at), text.size());
    const Operand operand{text[at], text.substr(at + 2, end - at - 2)};
    form.code += std::string{'%', operand.name, '_'} + operand.type;
    if (std::ranges::count(form.operands, operand) == 0) form.operands.push_back(operand);
    at = end;
  }
  return form;
}

/// Expands the first `T=x,y` at the start, or else the first `(x|y)`, and then what is left.
void expand(const std::string& line, std::vector<Form>& forms) {
  if (line.size() > 1 && line[1] == '=') {
    const size_t end = line.find(' ');
    for (const std::string& choice : split(line.substr(2, end - 2), ','))
      expand(replaceAll(line.substr(end + 1), {'$', line[0]}, choice), forms);
  } else if (const size_t open = line.find('('); open != none) {
    const size_t close = line.find(')', open);
    for (const std::string& choice : split(line.substr(open + 1, close - open - 1), '|'))
      expand(line.substr(0, open) + choice + line.substr(close + 1), forms);
  } else {
    forms.push_back(makeForm(line));
  }
}

} // namespace

unsigned Operand::bits() const {
  if (type == "pred") return 8;
  const unsigned element = type[0] == 'e' ? 8 : std::stoi(type.substr(type.find_first_of("1368")));
  return type.ends_with("x2") ? 2 * element : element;
}

std::vector<Form> readForms(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot read " + path);
  std::vector<Form> forms;
  for (std::string line; std::getline(file, line);)
    if (!line.empty() && line[0] != '#') expand(line, forms);
  return forms;
}

} // namespace heddle::conformance
