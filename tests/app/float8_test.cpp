#include <fmt/format.h>

#include "core/model/tensor/float_rounding.h"
#include "tests/app/change_fixture.h"
#include "tests/support/torch_files.h"

namespace ckptscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsNan;

class Float8 : public ChangeTest {
protected:
    std::string with(const std::string& dtype, const std::string& four) const {
        return run.write(
            dtype + ".safetensors",
            pt::safetensors(
                fmt::format(R"({{"w":{{"dtype":"{}","shape":[4],"data_offsets":[0,4]}}}})", dtype), four));
    }
};

TEST_F(Float8, TypesWithoutNegativeZeroAreDecoded) {
    const std::string codes = "\x01\x7F\xC0\x80";
    EXPECT_THAT(values(with("F8_E4M3FNUZ", codes), "w"), ElementsAre(0x1p-10, 240, -1, IsNan()));
    EXPECT_THAT(values(with("F8_E5M2FNUZ", codes), "w"), ElementsAre(0x1p-17, 57'344, -1, IsNan()));
}

TEST_F(Float8, NaNIsCountedInEachFormatThatHasTheType) {
    const std::string base = with("F8_E4M3FNUZ", "\x01\x7F\xC0\x80");
    for (const std::string format : {"safetensors", "torch", "torch-dcp"}) {
        change({"save", base, "--format", format, "--out", out / format});
        const nlohmann::json figures = cli({"stats", out / format, "--json"}).parsed()["variables"][0];
        EXPECT_EQ(figures["nan"], 1) << format;
        EXPECT_EQ(figures["max"], 240) << format;
    }
    EXPECT_THAT(refusal({"save", base, "--format", "tf-v2", "--out", out / "tf"}),
                HasSubstr("cannot hold float8_e4m3fnuz"));
}

TEST_F(Float8, EveryCodeIsRoundedToItself) {
    for (const DType dtype : {DType::Float8E4M3FNUZ, DType::Float8E5M2FNUZ}) {
        Values value(dtype, 1);
        for (unsigned code = 0; code < 256; ++code) {
            value.bytes(0, 1)[0] = static_cast<std::byte>(code);
            const double number = value.number(0);
            narrow({&number, 1}, value, 0);
            EXPECT_EQ(static_cast<unsigned>(value.bytes()[0]), code) << name_of(dtype);
        }
    }
    EXPECT_EQ(rounded_to(DType::Float8E4M3FNUZ, 1.0625), 1);
    EXPECT_EQ(rounded_to(DType::Float8E4M3FNUZ, -1e-9), 0);
    EXPECT_TRUE(overflows(DType::Float8E4M3FNUZ, 248));
}

}  // namespace
}  // namespace ckptscope::test
