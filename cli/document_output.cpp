#include <lanewise/cli/document_output.hpp>

#include <filesystem>
#include <map>

#include <lanewise/formats/files.hpp>
#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::cli {
namespace {

std::string format_of(const std::filesystem::path& path) {
  static const std::map<std::string, std::string> by_extension{{".txt", "text"}, {".csv", "csv"},   {".md", "markdown"},
                                                               {".svg", "svg"},  {".html", "html"}, {".htm", "html"}};
  const auto found = by_extension.find(path.extension().string());
  return found == by_extension.end() ? "json" : found->second;
}

std::string show(const Views& views, const std::string& format, bool colour) {
  if (format == "json") return views.json();
  if (format == "csv" && !views.csv) throw BadInput("this command has no CSV form; save it as .json, .md or .svg.");
  if (format == "csv") return views.csv();
  if (format == "markdown") return render::to_markdown(views.document(false));
  if (format == "svg") return render::to_svg(views.document(false));
  if (format == "html") return render::to_html(views.document(true));
  return render::to_text(views.document(false), colour);
}

}  // namespace

void DocumentOutput::add_to(Arguments& arguments, bool has_csv) {
  std::vector<std::string> choices{"text", "markdown", "svg", "html", "json"};
  if (has_csv) choices.emplace_back("csv");
  arguments.add("--format", format, "How to show the answer").one_of(choices);
  output.add_to(arguments, "Save the answer, as --format or the extension says, or else as JSON");
}

void DocumentOutput::emit(const Views& views) const {
  if (!output.path.empty()) {
    formats::write_file_atomically(output.path, show(views, format.empty() ? format_of(output.path) : format, false));
    if (!output.json || output.path == "/dev/stdout") return;
  }
  print(show(views, output.json ? "json" : format, use_colour()));
}

}  // namespace lw::cli
