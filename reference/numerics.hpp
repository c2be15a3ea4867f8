// How a multiply adds up its products: one set of parameters, and a row of them for each architecture and type.
#pragma once

#include <lanewise/reference/parameters.hpp>
#include <lanewise/reference/rows.hpp>
