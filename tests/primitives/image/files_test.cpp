// Loads and saves PNG and JPEG files, beside Pillow.
#include <filesystem>
#include <iterator>

#include "primitives/image/cases.hpp"

namespace weft::test {
namespace {

TEST(ImageFiles, LoadAsPillowLoadsThem) {
    int count = 0;
    for (const auto& [key, pixels] : stored()) {
        if (key.starts_with("pixels.")) {
            const std::string file = stored_bytes("file" + key.substr(key.find('.')));
            const Array loaded = image::load(write_file({}, "no-ending", file));
            EXPECT_EQ(loaded.dtype(), DType::u8);
            EXPECT_TRUE(matches(loaded, pixels)) << key;
            ++count;
        }
    }
    EXPECT_EQ(count, 20);
}

TEST(ImageFiles, SaveWhatPillowSaves) {
    const ScratchFolder folder;
    for (const std::string name :
         {"grey.png", "two.png", "rgb.png", "rgba.png", "grey.jpg", "rgb.jpg"}) {
        image::save(folder.path() / name, stored().at(name.substr(0, name.size() - 3) + "u8"));
        EXPECT_TRUE(matches(image::load(folder.path() / name), stored().at("pixels." + name)))
            << name;
    }
    image::save(folder.path() / "coarse.JPEG", stored().at("grey.u8"), 10);
    EXPECT_LT(2 * file_size(folder.path() / "coarse.JPEG"), file_size(folder.path() / "grey.jpg"));
}

TEST(ImageFiles, PassOverFlawsThatLeaveThePixelsWhole) {
    const auto pixels_of = [](const std::string& bytes) {
        return image::load(write_file({}, "flawed.jpg", bytes)).to_vector<std::uint8_t>();
    };
    const std::string whole = stored_bytes("file.rgb.jpg");
    std::string flawed = whole;
    flawed.insert(flawed.size() - 2, 16, '\0');
    // The last coefficient of the scan, which a baseline file has no use for.
    flawed[flawed.find("\xFF\xDA") + 12] = 0;
    flawed.insert(flawed.find("\xFF\xC0"), "ab");
    EXPECT_EQ(pixels_of(flawed), pixels_of(whole));
    EXPECT_TRUE(throws<IoError>([&] { pixels_of(flawed.substr(0, flawed.size() - 40)); }));
    const std::string turned = stored_bytes("file.turned6.jpg");
    flawed = turned;
    flawed.insert(flawed.find("\xFF\xE1"), "ab");
    EXPECT_EQ(pixels_of(flawed), pixels_of(turned));
    flawed = whole;
    flawed.insert(flawed.size() - 2, 16, 'x');
    EXPECT_TRUE(throws<IoError>([&] { pixels_of(flawed); }, {"extraneous"}));
}

TEST(ImageFiles, RefuseDamage) {
    const auto refuses = [](const std::string& bytes, const std::string& cause = "") {
        return throws<IoError>(
            [&] { static_cast<void>(image::load(write_file({}, "bad", bytes))); },
            {"can't load", "bad", cause});
    };
    for (const char* name : {"file.rgb.png", "file.rgb.jpg", "file.progressive.jpg"}) {
        const std::string whole = stored_bytes(name);
        for (std::size_t size = 0; size < whole.size(); size += 1 + size / 8) {
            EXPECT_TRUE(refuses(whole.substr(0, size))) << name << " cut at " << size;
        }
    }
    std::string png = stored_bytes("file.rgb.png");
    png[png.size() / 2] ^= 1;
    EXPECT_TRUE(refuses(png));
    png = stored_bytes("file.clear.png");
    png[png.find("tRNS") + 4] ^= 1;
    EXPECT_TRUE(refuses(png, "tRNS"));
    EXPECT_TRUE(refuses(stored_bytes("cmyk.jpg"), "CMYK"));
    std::string jpeg = stored_bytes("file.rgb.jpg");
    jpeg.replace(jpeg.find("\xFF\xC0") + 5, 4, "\xF0\x01\xF0\x01");
    EXPECT_TRUE(refuses(jpeg, "61441 x 61441"));
    EXPECT_TRUE(refuses("GIF89a", "neither"));
}

TEST(ImageFiles, KeepTheOldFileIfSavingFails) {
    const ScratchFolder folder;
    const std::string path = write_file(folder, "old.jpg", "old");
    const Array& grey = stored().at("grey.u8");
    EXPECT_REFUSED(save(path, stored().at("rgba.u8")), "channels", "(19, 67, 4)");
    EXPECT_REFUSED(save(path, stored().at("grey.f32")), "u8", "f32");
    EXPECT_REFUSED(save(path, grey.slice(0, 0, 0)), "0 x 271");
    EXPECT_REFUSED(save(path, grey, 0), "quality");
    EXPECT_REFUSED(save(folder.path() / "a.gif", grey), "a.gif");
    EXPECT_REFUSED(save(path, zeros({1, 70000}, DType::u8)), "65500", "1 x 70000");
    EXPECT_TRUE(throws<IoError>([&] { image::save(path + "/a.png", grey); }, {"can't save"}));
    EXPECT_EQ(std::filesystem::file_size(path), 3U);
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

}  // namespace
}  // namespace weft::test
