// OpenSceneGraph on the workloads. It prints one JSON object, which the `compare` benchmark reads.
//
//   osg SCENE           Times the cull traversal and the sort of its bins, with no GL.
//   osg SCENE PICTURE   Draws the first view, and writes its RGB bytes. It needs a display.
//
// That benchmark's scene_file.rs describes SCENE.

#include <osg/AlphaFunc>
#include <osg/Geometry>
#include <osg/LOD>
#include <osg/MatrixTransform>
#include <osg/Texture2D>
#include <osgUtil/RenderStage>
#include <osgUtil/SceneView>
#include <osgViewer/Viewer>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <span>
#include <vector>

namespace {

constexpr int WIDTH_PX = 640;
constexpr int HEIGHT_PX = 360;
// The height of the picture that is only culled for.
constexpr int CULL_HEIGHT_PX = 720;
constexpr int ROUNDS = 3;
constexpr std::size_t LEAF_OBJECTS = 16;

struct Pose {
    osg::Vec3 eye;
    float yaw;
};

struct Vertex {
    osg::Vec3 position, normal;
    osg::Vec2 uv;
    osg::Vec4 color;
};

struct Object {
    float x, y, z, yaw, scale;
    std::uint32_t model;
};

using Textures = std::vector<osg::ref_ptr<osg::Texture2D>>;
using Materials = std::vector<osg::ref_ptr<osg::StateSet>>;
using Models = std::vector<osg::ref_ptr<osg::Node>>;

template <typename T> T read(std::ifstream& file) {
    T value{};
    file.read(reinterpret_cast<char*>(&value), sizeof value);
    return value;
}

template <typename Entry> auto read_list(std::ifstream& file, Entry entry) {
    std::vector<decltype(entry(file))> list(read<std::uint32_t>(file));
    std::generate(list.begin(), list.end(), [&] { return entry(file); });
    return list;
}

// Only its first mip is used, which no cull notices.
osg::ref_ptr<osg::Texture2D> read_texture(std::ifstream& file) {
    const auto [kind, width, height, mips] = read<std::array<int, 4>>(file);
    const auto words = read_list(file, read<std::uint32_t>);
    const GLenum format = kind == 1 ? GL_COMPRESSED_RGB_S3TC_DXT1_EXT : kind == 3 ? GL_COMPRESSED_RGBA_S3TC_DXT5_EXT : GL_RGBA;
    const osg::ref_ptr<osg::Image> image = new osg::Image;
    image->allocateImage(width, height, 1, format, GL_UNSIGNED_BYTE);
    image->setInternalTextureFormat(static_cast<GLint>(format));
    std::copy_n(reinterpret_cast<const unsigned char*>(words.data()), image->getImageSizeInBytes(), image->data());
    osg::ref_ptr<osg::Texture2D> texture = new osg::Texture2D(image);
    texture->setResizeNonPowerOfTwoHint(false);
    texture->setWrap(osg::Texture::WRAP_S, osg::Texture::REPEAT);
    texture->setWrap(osg::Texture::WRAP_T, osg::Texture::REPEAT);
    return texture;
}

osg::ref_ptr<osg::StateSet> read_material(std::ifstream& file, const Textures& textures) {
    const auto [red, green, blue, roughness, cutoff] = read<std::array<float, 5>>(file);
    const auto [two_sided, texture] = read<std::array<std::uint32_t, 2>>(file);
    osg::ref_ptr<osg::StateSet> state = new osg::StateSet;
    state->setUserData(new osg::Vec4Array(1, std::array{osg::Vec4(red, green, blue, 1)}.data()));
    state->setMode(GL_CULL_FACE, two_sided == 1 ? osg::StateAttribute::OFF : osg::StateAttribute::ON);
    if (texture > 0) {
        state->setTextureAttributeAndModes(0, textures.at(texture - 1));
    }
    if (cutoff > 0) {
        state->setAttributeAndModes(new osg::AlphaFunc(osg::AlphaFunc::GEQUAL, cutoff));
    }
    state->setDataVariance(osg::Object::STATIC);
    return state;
}

// A lone material is left out, so that the cull has no state to sort by.
osg::ref_ptr<osg::Node> read_part(std::ifstream& file, const Materials& materials) {
    const auto& material = materials.at(read<std::uint32_t>(file));
    const osg::Vec4 tint = static_cast<const osg::Vec4Array*>(material->getUserData())->front();
    const osg::ref_ptr<osg::Vec3Array> positions = new osg::Vec3Array;
    const osg::ref_ptr<osg::Vec3Array> normals = new osg::Vec3Array;
    const osg::ref_ptr<osg::Vec2Array> uvs = new osg::Vec2Array;
    const osg::ref_ptr<osg::Vec4Array> colors = new osg::Vec4Array;
    for (const Vertex& vertex : read_list(file, read<Vertex>)) {
        positions->push_back(vertex.position);
        normals->push_back(vertex.normal);
        uvs->push_back(vertex.uv);
        colors->push_back(osg::componentMultiply(vertex.color, tint));
    }
    const auto indices = read_list(file, read<std::uint32_t>);
    const osg::ref_ptr<osg::Geometry> geometry = new osg::Geometry;
    geometry->setVertexArray(positions);
    geometry->setNormalArray(normals, osg::Array::BIND_PER_VERTEX);
    geometry->setTexCoordArray(0, uvs, osg::Array::BIND_PER_VERTEX);
    geometry->setColorArray(colors, osg::Array::BIND_PER_VERTEX);
    geometry->addPrimitiveSet(new osg::DrawElementsUInt(GL_TRIANGLES, indices.begin(), indices.end()));
    geometry->setStateSet(materials.size() > 1 ? material.get() : nullptr);
    geometry->setDataVariance(osg::Object::STATIC);
    return geometry;
}

// An `osg::LOD` measures distance in its own space, so one serves a model at every scale. A LOD starts where its error is
// a pixel, and the last ends where the model is half a pixel. A model of one part needs none.
osg::ref_ptr<osg::Node> read_model(std::ifstream& file, const Materials& materials, int height_px) {
    const float focal_px = static_cast<float>(height_px) / 2 / std::tan(osg::DegreesToRadians(30.0F));
    const auto diagonal_m = read<float>(file);
    const auto lods = read_list(file, [&](std::ifstream& file) {
        const auto error_m = read<float>(file);
        return std::pair{error_m, read_list(file, [&](std::ifstream& file) { return read_part(file, materials); })};
    });
    if (lods.size() == 1 && lods[0].second.size() == 1) {
        return lods[0].second[0];
    }
    const osg::ref_ptr<osg::LOD> node = new osg::LOD;
    for (std::size_t lod = 0; lod < lods.size(); ++lod) {
        const float end_m = lod + 1 < lods.size() ? lods[lod + 1].first : 2 * diagonal_m;
        for (const auto& part : lods[lod].second) {
            node->addChild(part, lods[lod].first * focal_px, end_m * focal_px);
        }
    }
    return node;
}

// Sorts the objects about their median along one axis, and gives the two halves.
std::array<std::span<Object>, 2> halve(std::span<Object> objects, float Object::*axis) {
    const std::size_t half = objects.size() / 2;
    std::nth_element(objects.begin(), objects.begin() + static_cast<std::ptrdiff_t>(half), objects.end(),
                     [axis](const Object& a, const Object& b) { return a.*axis < b.*axis; });
    return {objects.first(half), objects.subspan(half)};
}

// A balanced quad-tree of groups, allocated in the order in which it is walked.
osg::ref_ptr<osg::Group> tree(std::span<Object> objects, const Models& models) {
    osg::ref_ptr<osg::Group> group = new osg::Group;
    if (objects.size() > LEAF_OBJECTS) {
        for (const auto half : halve(objects, &Object::x)) {
            for (const auto quarter : halve(half, &Object::y)) {
                group->addChild(tree(quarter, models));
            }
        }
        return group;
    }
    for (const Object& object : objects) {
        const osg::ref_ptr<osg::MatrixTransform> placed = new osg::MatrixTransform(
            osg::Matrix::scale(object.scale, object.scale, object.scale) * osg::Matrix::rotate(object.yaw, osg::Z_AXIS) *
            osg::Matrix::translate(object.x, object.y, object.z));
        placed->setDataVariance(osg::Object::STATIC);
        placed->addChild(models.at(object.model));
        group->addChild(placed);
    }
    return group;
}

void aim(osg::Camera& camera, const Pose& pose) {
    camera.setViewport(0, 0, WIDTH_PX, HEIGHT_PX);
    camera.setProjectionMatrixAsPerspective(60, static_cast<double>(WIDTH_PX) / HEIGHT_PX, 0.1, 2000);
    camera.setViewMatrixAsLookAt(pose.eye, pose.eye + osg::Vec3(std::sin(pose.yaw), std::cos(pose.yaw), 0) * 100, osg::Z_AXIS);
}

// Fixed near and far planes spare the cull a box test of each drawable, and let it use the far plane.
void tune(osg::CullSettings& settings) {
    settings.setComputeNearFarMode(osg::CullSettings::DO_NOT_COMPUTE_NEAR_FAR);
    settings.setCullingMode(osg::CullSettings::VIEW_FRUSTUM_CULLING);
}

double thread_cpu_us() {
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return static_cast<double>(now.tv_sec) * 1e6 + static_cast<double>(now.tv_nsec) / 1e3;
}

void time_cull(osg::Group& root, const std::vector<Pose>& poses) {
    const osg::ref_ptr<osgUtil::SceneView> view = new osgUtil::SceneView;
    view->setDefaults();
    view->setSceneData(&root);
    view->setFrameStamp(new osg::FrameStamp);
    tune(*view);
    tune(*view->getCamera());
    std::vector<double> times_us;
    std::size_t visible = 0;
    for (std::size_t frame = 0; frame < ROUNDS * poses.size(); ++frame) {
        aim(*view->getCamera(), poses[frame % poses.size()]);
        const double start_us = thread_cpu_us();
        view->cull();
        times_us.push_back(thread_cpu_us() - start_us);
        for (const osgUtil::StateGraph* state : view->getRenderStage()->getStateGraphList()) {
            visible += state->_leaves.size();
        }
    }
    std::sort(times_us.begin(), times_us.end());
    std::printf("{\"cull_us\": %.1f, \"visible\": %zu}\n", times_us[times_us.size() / 2], visible / times_us.size());
}

bool draw(osg::Group& root, const Pose& pose, const char* path) {
    osgViewer::Viewer viewer;
    viewer.setThreadingModel(osgViewer::Viewer::SingleThreaded);
    viewer.setUpViewInWindow(0, 0, WIDTH_PX, HEIGHT_PX);
    viewer.setSceneData(&root);
    viewer.setLightingMode(osg::View::SKY_LIGHT);
    viewer.getLight()->setPosition({-0.6F, -0.6F, 0.6F, 0});
    viewer.getLight()->setAmbient({0.5F, 0.5F, 0.5F, 1});
    root.getOrCreateStateSet()->setMode(GL_NORMALIZE, osg::StateAttribute::ON);
    const osg::ref_ptr<osg::Image> image = new osg::Image;
    image->allocateImage(WIDTH_PX, HEIGHT_PX, 1, GL_RGB, GL_UNSIGNED_BYTE);
    osg::Camera& camera = *viewer.getCamera();
    camera.attach(osg::Camera::COLOR_BUFFER, image);
    camera.setClearColor({0.55F, 0.7F, 0.9F, 1});
    tune(camera);
    viewer.realize();
    aim(camera, pose);
    viewer.frame();
    image->flipVertical();
    std::ofstream file(path, std::ios::binary);
    file.write(reinterpret_cast<const char*>(image->data()), image->getTotalSizeInBytes());
    std::puts("{}");
    return viewer.isRealized() && file.flush();
}

} // namespace

int main(int count, char** arguments) {
    if (count < 2) {
        std::fputs("usage: osg SCENE [PICTURE]\n", stderr);
        return 2;
    }
    std::ifstream file(arguments[1], std::ios::binary);
    // The size of the timed pictures, which are the other engines'.
    read<std::array<int, 2>>(file);
    const auto to_cull = read_list(file, read<Pose>);
    const auto to_draw = read_list(file, read<Pose>);
    const int height_px = count > 2 ? HEIGHT_PX : CULL_HEIGHT_PX;
    const Textures textures = read_list(file, read_texture);
    const Materials materials = read_list(file, [&](std::ifstream& file) { return read_material(file, textures); });
    const Models models = read_list(file, [&](std::ifstream& file) { return read_model(file, materials, height_px); });
    auto objects = read_list(file, read<Object>);
    if (!file) {
        std::fprintf(stderr, "%s is missing or cut off\n", arguments[1]);
        return 1;
    }
    const osg::ref_ptr<osg::Group> root = tree(objects, models);
    // Each model has thousands of parents, and searches them all whenever one is freed. So the tree is never freed.
    root->ref();
    if (count > 2) {
        return draw(*root, to_draw.at(0), arguments[2]) ? 0 : 1;
    }
    time_cull(*root, to_cull);
}
