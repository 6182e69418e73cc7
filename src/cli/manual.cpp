#include "cli/manual.h"

#include "arch/settings.h"
#include "support/error.h"
#include "support/text.h"

namespace heddle::cli {
namespace {

using Argument = CommandHelp::Argument;
using Commands = std::vector<CommandHelp>;

constexpr std::string_view manPage = R"(.TH HEDDLE 1 "" "Heddle {version}"
.SH NAME
heddle \- an NVIDIA GPU in software
.SH SYNOPSIS
{synopses}.SH DESCRIPTION
Heddle runs unmodified CUDA programs on a CPU, finds their memory errors and races,
and models their timing on NVIDIA's boards.
It needs no GPU or driver.
.SH COMMANDS
{commands}.SH BOARDS
{boards}
.SH ENVIRONMENT
.TP
.BR HEDDLE_GPU ", " HEDDLE_THREADS
Defaults for \fB\-\-gpu\fR and \fB\-\-threads\fR.
.TP
.B CUDA_CACHE_PATH
The folder that keeps compiled kernels and built programs.
Otherwise it is \fI$XDG_CACHE_HOME/heddle\fR, or \fI~/.cache/heddle\fR.
.TP
.BR CUDA_CACHE_MAXSIZE ", " CUDA_CACHE_DISABLE
Its size in bytes; 1 to do without it.
.SH EXIT STATUS
That of the program, if it ran; \fBcheck\fR turns 0 into 1 if it has findings,
and \fBprofile\fR into 3 if it is over its budget.
Otherwise 1 is an error, 2 a command line that cannot be read,
126 a program that cannot be executed, and 127 one that does not exist.
.SH EXAMPLES
.EX
nvcc app.cu \-o app && heddle run ./app
heddle check ./app
heddle profile \-\-gpu gtx280 app.cu
.EE
.SH SEE ALSO
.BR nvcc (1),
and the manual in \fIshare/doc/heddle\fR under the prefix where Heddle is installed.
)";

// Whatever this leaves without an answer is completed as a file, by `-o default`.
constexpr std::string_view bashScript = R"(_heddle() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD - 1]}} choices listed=
  [[ $word == = ]] && word=
  [[ $before == = ]] && before=${{COMP_WORDS[COMP_CWORD - 2]}}
  if ((COMP_CWORD == 1)) || [[ ${{COMP_WORDS[1]}} == help ]]; then
    choices='{commands} --help --version'
  elif [[ $before == --gpu || ${{COMP_WORDS[1]}} == gpus && $word != -* ]]; then
    choices='{boards}' listed=${{word%"${{word##*,}}"}}
  elif [[ $word == -* ]]; then
    case ${{COMP_WORDS[1]}} in
{options}    esac
  fi
  mapfile -t COMPREPLY < <(compgen -P "$listed" -W "$choices" -- "${{word#"$listed"}}")
}}
complete -o default -F _heddle heddle
)";

constexpr std::string_view zshScript = R"(#compdef heddle
local -a boards=({boards})
if ((CURRENT == 2)) || [[ $words[2] == help ]]; then
  local -a all=({commands})
  _describe command all
  return
fi
shift words
((CURRENT--))
case $words[1] in
{options}esac
)";

std::string escape(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char letter : text) {
    if (special.find(letter) != std::string_view::npos) escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

/// The mark at the start keeps a dot or a quote there from being read as a request.
std::string roff(std::string_view text) { return "\\&" + escape(text, "-\\"); }

std::string shellWord(std::string_view text) {
  return fmt::format("'{}'", join(split(text, '\''), "'\\''"));
}

std::string synopsis(const CommandHelp& command) {
  std::string text = fmt::format(".B heddle {}\n[OPTIONS]", command.name);
  for (const Argument& argument : command.arguments) {
    if (argument.isOption()) continue;
    const std::string& name = argument.names.front();
    text += argument.isRequired ? " " + name : fmt::format(" [{}]", name);
    if (name == "PROGRAM") text += " [ARGUMENTS]";
  }
  return text + "\n.br\n";
}

std::string generateManPage(const Commands& commands) {
  std::string synopses, sections;
  for (const CommandHelp& command : commands) {
    synopses += synopsis(command);
    sections += fmt::format(".SS heddle {}\n{}.\n", command.name, roff(command.summary));
    for (const Argument& argument : command.arguments) {
      sections += fmt::format(".TP\n\\fB{}\\fR{}\n{}.\n", roff(join(argument.names, ", ")),
                              argument.isOption() && argument.takesValue ? " \\fIVALUE\\fR" : "",
                              roff(argument.help));
      if (!argument.defaultValue.empty())
        sections += fmt::format("The default is {}.\n", roff(argument.defaultValue));
    }
  }
  return fmt::format(manPage, fmt::arg("version", HEDDLE_VERSION), fmt::arg("synopses", synopses),
                     fmt::arg("commands", sections),
                     fmt::arg("boards", join(arch::boardIds(), ", ")));
}

std::string generateBash(const Commands& commands) {
  std::string names = "help", cases;
  for (const CommandHelp& command : commands) {
    names += ' ' + command.name;
    cases += fmt::format("    {}) choices='--help", command.name);
    for (const Argument& argument : command.arguments)
      if (argument.isOption()) cases += ' ' + join(argument.names, " ");
    cases += "' ;;\n";
  }
  return fmt::format(bashScript, fmt::arg("commands", names), fmt::arg("options", cases),
                     fmt::arg("boards", join(arch::boardIds(), " ")));
}

/// As `_arguments` takes an option.
std::string zshOption(const std::string& name, const Argument& argument) {
  const std::string help = escape(argument.help, "[]:\\");
  if (!argument.takesValue) return fmt::format("{}[{}]", name, help);
  return fmt::format("*{}=[{}]:value:{}", name, help,
                     name == "--gpu" ? R"({compset -P "*,"; compadd -a boards; _files -g \*.toml})"
                                     : "_files");
}

std::string generateZsh(const Commands& commands) {
  std::string names, cases;
  for (const CommandHelp& command : commands) {
    names += "\n    " + shellWord(command.name + ':' + command.summary);
    cases += fmt::format("{}) _arguments '--help[Describe this command]' '*:argument:{}'",
                         command.name, command.name == "gpus" ? "compadd -a boards" : "_files");
    for (const Argument& argument : command.arguments)
      if (argument.isOption())
        for (const std::string& name : argument.names)
          cases += " \\\n  " + shellWord(zshOption(name, argument));
    cases += " ;;\n";
  }
  return fmt::format(zshScript, fmt::arg("commands", names), fmt::arg("options", cases),
                     fmt::arg("boards", join(arch::boardIds(), " ")));
}

} // namespace

std::string generate(std::string_view kind, const Commands& commands) {
  if (kind == "man") return generateManPage(commands);
  if (kind == "bash") return generateBash(commands);
  if (kind == "zsh") return generateZsh(commands);
  fail("--generate takes 'man', 'bash' or 'zsh', not '{}'", kind);
}

} // namespace heddle::cli
