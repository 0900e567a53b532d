#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

#include "formats/csv.hpp"
#include "formats/instance_table.hpp"
#include "formats/results_table.hpp"
#include "provenn/error.hpp"

namespace provenn {
namespace {

class Table : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove(path); }

  const std::filesystem::path& saved(std::string_view text) {
    std::ofstream(path, std::ios::binary) << text;
    return path;
  }

  std::filesystem::path path = testing::TempDir() + "provenn-table-" + std::to_string(getpid());
  Context context;
};

TEST_F(Table, IsReadHoweverItWasSaved) {
  for (const char* text : {
           "a b.onnx,p.vnnlib,60",
           "\xef\xbb\xbfonnx,vnnlib,timeout\r\na b.onnx,p.vnnlib,60\r\n\r\n,,\r\n",
           "sep=;\ra b.onnx;p.vnnlib;60\r",
           "a b.onnx\tp.vnnlib\t60\t\n",
           "# a comment, \n \"a b.onnx\" , \"p.vnnlib\",\"60\"\n",
           "Tuesday's runs,,\n,,\nTimeout (s),Notes,Property,Model\n60,\"a\nb\",p.vnnlib,a b.onnx",
       }) {
    const std::vector<Instance> rows = read_instances(saved(text), context);
    ASSERT_EQ(rows.size(), 1) << text;
    EXPECT_EQ(rows[0].network, "a b.onnx") << text;
    EXPECT_EQ(rows[0].specification, "p.vnnlib") << text;
    EXPECT_EQ(rows[0].timeout, "60") << text;
  }
}

TEST_F(Table, ThatCannotBeReadIsRefused) {
  for (const char* text : {"onnx,vnnlib\n", "a.onnx p.vnnlib 60\n", "\"a.onnx,p.vnnlib\n"}) {
    EXPECT_THROW(read_instances(saved(text), context), InputError) << text;
  }
  EXPECT_THROW(read_expected(saved("a,p.vnnlib,60"), context), InputError);
  EXPECT_THROW(read_expected(saved("a,p.vnnlib,sat\n./a.gz,p.vnnlib,unsat"), context), InputError);
}

TEST_F(Table, OfResultsKeepsTextAsText) {
  for (const char* text : {"=1+1", "@a", "-1", "'quoted'", "a,\"b\";c\nd", "\"\"", ""}) {
    saved(results_header() + results_line({.row = 1, .network = text, .answer = "sat"}));
    EXPECT_EQ(read_results(path, context).at(0).network, text);
  }
  EXPECT_EQ(csv_line({"=1+1", "+a,b", "c"}), "'=1+1,\"'+a,b\",c\n");
}

TEST(NetworkList, IsSplitByName) {
  using Files = std::map<std::string, std::string>;
  EXPECT_EQ(split_network_list("[1].onnx"), (Files{{"", "[1].onnx"}}));
  EXPECT_EQ(split_network_list("[('f', 'a (1).onnx'), (\"g\", \"b's.onnx\")]"),
            (Files{{"f", "a (1).onnx"}, {"g", "b's.onnx"}}));
  for (const char* text :
       {"[]", "[('f')]", "[(f, a)]", "[('f', 'a'), ('f', 'b')]", "[('f', 'a)]"}) {
    EXPECT_THROW(split_network_list(text), InputError) << text;
  }
}

}  // namespace
}  // namespace provenn
