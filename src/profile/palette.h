#pragma once

#include "profile/profile.h"

// The colours of data, for the window, exports, notebooks and pages alike. They suit colour-blind eyes.
namespace lscope {

enum class Hue : std::uint8_t { Time, Backward, Memory, Live, Macs, Pale, Muted, Faint };

// 0xRRGGBB, by hue.
inline constexpr std::array<std::uint32_t, 8> lightHues{0xe08a00, 0xb8629a, 0x2b86c5, 0x00805e,
                                                        0x7484c4, 0xc6ccd5, 0x5a6472, 0x949ca8};
inline constexpr std::array<std::uint32_t, 8> darkHues{0xf0a81c, 0xd98cbb, 0x56b4e9, 0x2fcfa0,
                                                       0x9aa8e6, 0x49515d, 0xa0a9b6, 0x6d7683};

inline constexpr double paleOpacity = 0.4;

// Gradients look like backward, inputs like the wait for data, and the optimiser's state like its step.
inline Hue hueOf(BlockKind kind)
{
    using enum Hue;
    return std::array{Pale, Live, Memory, Time, Backward, Muted, Faint}.at(static_cast<std::size_t>(kind));
}

inline Hue hueOf(Phase phase)
{
    using enum Hue;
    return std::array{Time, Backward, Muted, Live, Faint}.at(static_cast<std::size_t>(phase));
}

} // namespace lscope
