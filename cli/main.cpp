#include <lanewise/cli/command.hpp>

int main(int argc, char** argv) { return static_cast<int>(lw::cli::run(argc, argv)); }
