// The cells of one line of a table, as the readers of matrices, lane dumps and shape lists all meet them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lw::arrays::detail {

using Cells = std::vector<std::string>;

/// A spreadsheet's #N/A, #DIV/0! or #NAME? is a missing number, not a comment.
bool starts_with_error_value(std::string_view text);

/// One of `|`, tab, `;`, `,`, `x` and space.
char separator_of(std::string_view line);

/// Lower-case cells, up to any comment. Double quotes protect separators. Runs of spaces count as one.
Cells split_cells(std::string_view line, char separator);

/// A line with nothing in it but a comment, a rule or a Markdown fence.
bool is_filler(std::string_view line);

/// Whether `line` numbers its columns, as "c0 c1 c2" does, in some other order than theirs.
bool has_shuffled_titles(std::string_view line);

}  // namespace lw::arrays::detail
