#include <gtest/gtest.h>

#include <new>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/support/children.hpp>

namespace lw::support {
namespace {

template <class Error>
void expect_the_same_from_a_child(const Error& thrown) {
  try {
    run_children({[&](const Send&) { throw Error(thrown); }}, [](std::size_t, const Json&) {});
    ADD_FAILURE() << thrown.what();
  } catch (const std::exception& caught) {
    EXPECT_EQ(status_of(caught), status_of(thrown));
    EXPECT_STREQ(sentence_of(caught), sentence_of(thrown));
  }
}

TEST(Children, AnErrorKeepsItsStatusAndSentence) {
  expect_the_same_from_a_child(BadInput("bad"));
  expect_the_same_from_a_child(Unavailable("absent"));
  expect_the_same_from_a_child(std::bad_alloc());
  expect_the_same_from_a_child(std::logic_error("wrong"));
}

}  // namespace
}  // namespace lw::support
