#pragma once

#include <lanewise/validators/gpus.hpp>
