// Shows the scene in a window. Drag to orbit, scroll to zoom, press space for the next device.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

#include <weft/weft.hpp>
#include <weft/window.hpp>

#include "scene.hpp"

namespace viewer {

struct Orbit {
    void follow(const weft::Mouse& mouse) {
        yaw -= 0.006F * mouse.drag_x;
        pitch = std::clamp(pitch + 0.006F * mouse.drag_y, 0.02F, 1.5F);
        distance = std::clamp(distance * std::pow(0.9F, mouse.scroll), 3.0F, 20.0F);
    }

    glm::vec3 eye() const {
        const float level = std::cos(pitch);
        const glm::vec3 way(level * std::sin(yaw), std::sin(pitch), level * std::cos(yaw));
        return scene::focus() + distance * way;
    }

    float yaw = 0.4F;
    float pitch = 0.4F;
    float distance = 7.3F;
};

/// Each processor through each of its APIs, from the current one on.
inline std::vector<weft::Device> every_device() {
    std::vector<weft::Device> devices;
    for (const weft::Device processor : weft::Device::all()) {
        for (const weft::Api api : processor.apis()) {
            devices.push_back(processor.via(api));
        }
    }
    std::ranges::rotate(devices, std::ranges::find(devices, weft::Device::current()));
    return devices;
}

/// `draw(space, eye, pixels)` renders a frame.
void watch(weft::Window& window, const auto& draw) {
    using Clock = std::chrono::steady_clock;
    std::vector<weft::Device> devices = every_device();
    Orbit orbit;
    Clock::time_point since = Clock::now();
    int frames = 0;
    while (window.poll() && !window.was_pressed(weft::Key::escape)) {
        if (window.was_pressed(weft::Key::space)) {
            std::ranges::rotate(devices, devices.begin() + 1);
            window.set_title("raymarch: starting " + to_string(devices[0]));
            since = Clock::now();
            frames = 0;
        }
        orbit.follow(window.mouse());
        const weft::Space space(window.width(), window.height());
        auto pixels = weft::Vec<std::uint32_t>::uninitialized(space.size(), devices[0]);
        draw(space, orbit.eye(), pixels);
        window.present(pixels);

        ++frames;
        const std::chrono::duration<double> elapsed = Clock::now() - since;
        if (elapsed.count() >= 0.25) {
            char rate[32];
            std::snprintf(rate, sizeof(rate), "%.1f frames/s on ", frames / elapsed.count());
            window.set_title("raymarch: " + (rate + to_string(devices[0])));
            since = Clock::now();
            frames = 0;
        }
    }
}

}  // namespace viewer
