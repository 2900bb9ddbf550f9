// OpenSceneGraph on the standard workload. It prints one JSON object, which the `compare` benchmark reads.
//
//   osg OBJECTS           Times the cull traversal and the sort of its bins, with no GL.
//   osg OBJECTS PICTURE   Draws the first view, and writes its RGB bytes. It needs a display.

#include <osg/Geometry>
#include <osg/MatrixTransform>
#include <osgUtil/RenderStage>
#include <osgUtil/SceneView>
#include <osgViewer/Viewer>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <span>
#include <vector>

namespace {

constexpr int WIDTH_PX = 640;
constexpr int HEIGHT_PX = 360;
constexpr int YAWS = 64;
constexpr int ROUNDS = 5;
constexpr std::size_t MODELS = 64;
constexpr std::size_t LEAF_OBJECTS = 16;

struct Object {
    float x, y, z, yaw, edge, model;
};

using Cubes = std::array<osg::ref_ptr<osg::Geometry>, MODELS>;

template <typename T> bool read(std::ifstream& file, T& value) {
    return static_cast<bool>(file.read(reinterpret_cast<char*>(&value), sizeof value));
}

osg::ref_ptr<osg::Geometry> cube(const osg::Vec3& color) {
    const osg::ref_ptr<osg::Vec3Array> positions = new osg::Vec3Array;
    const osg::ref_ptr<osg::Vec3Array> normals = new osg::Vec3Array;
    const osg::ref_ptr<osg::DrawElementsUShort> indices = new osg::DrawElementsUShort(GL_TRIANGLES);
    for (const osg::Vec3& normal : {osg::X_AXIS, osg::Y_AXIS, osg::Z_AXIS, -osg::X_AXIS, -osg::Y_AXIS, -osg::Z_AXIS}) {
        const osg::Vec3 right(std::abs(normal.y()), std::abs(normal.z()), std::abs(normal.x()));
        const osg::Vec3 up = normal ^ right;
        for (const unsigned corner : {0U, 1U, 2U, 0U, 2U, 3U}) {
            indices->addElement(positions->getNumElements() + corner);
        }
        for (const osg::Vec3& offset : {-right - up, right - up, right + up, up - right}) {
            positions->push_back((normal + osg::Z_AXIS + offset) * 0.5F);
            normals->push_back(normal);
        }
    }
    osg::ref_ptr<osg::Geometry> geometry = new osg::Geometry;
    geometry->setVertexArray(positions);
    geometry->setNormalArray(normals, osg::Array::BIND_PER_VERTEX);
    geometry->setColorArray(new osg::Vec3Array(1, &color), osg::Array::BIND_OVERALL);
    geometry->addPrimitiveSet(indices);
    geometry->setDataVariance(osg::Object::STATIC);
    return geometry;
}

// Sorts the objects about their median along one axis, and gives the two halves.
std::array<std::span<Object>, 2> halve(std::span<Object> objects, float Object::*axis) {
    const std::size_t half = objects.size() / 2;
    std::nth_element(objects.begin(), objects.begin() + static_cast<std::ptrdiff_t>(half), objects.end(),
                     [axis](const Object& a, const Object& b) { return a.*axis < b.*axis; });
    return {objects.first(half), objects.subspan(half)};
}

// A balanced quad-tree of groups, allocated in the order in which it is walked.
osg::ref_ptr<osg::Group> tree(std::span<Object> objects, const Cubes& cubes) {
    osg::ref_ptr<osg::Group> group = new osg::Group;
    if (objects.size() > LEAF_OBJECTS) {
        for (const auto half : halve(objects, &Object::x)) {
            for (const auto quarter : halve(half, &Object::y)) {
                group->addChild(tree(quarter, cubes));
            }
        }
        return group;
    }
    for (const Object& object : objects) {
        const osg::ref_ptr<osg::MatrixTransform> placed = new osg::MatrixTransform(
            osg::Matrix::scale(object.edge, object.edge, object.edge) * osg::Matrix::rotate(object.yaw, osg::Z_AXIS) *
            osg::Matrix::translate(object.x, object.y, object.z));
        placed->setDataVariance(osg::Object::STATIC);
        placed->addChild(cubes.at(static_cast<std::size_t>(object.model)));
        group->addChild(placed);
    }
    return group;
}

void aim(osg::Camera& camera, int yaw) {
    const double angle = 2 * osg::PI * yaw / YAWS;
    const osg::Vec3d eye(37, -53, 30);
    camera.setViewport(0, 0, WIDTH_PX, HEIGHT_PX);
    camera.setProjectionMatrixAsPerspective(60, static_cast<double>(WIDTH_PX) / HEIGHT_PX, 0.1, 2000);
    camera.setViewMatrixAsLookAt(eye, eye + osg::Vec3d(std::sin(angle), std::cos(angle), 0), osg::Z_AXIS);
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

void time_cull(osg::Group& root) {
    const osg::ref_ptr<osgUtil::SceneView> view = new osgUtil::SceneView;
    view->setDefaults();
    view->setSceneData(&root);
    view->setFrameStamp(new osg::FrameStamp);
    tune(*view);
    tune(*view->getCamera());
    std::vector<double> times_us;
    std::size_t visible = 0;
    for (int frame = 0; frame < ROUNDS * YAWS; ++frame) {
        aim(*view->getCamera(), frame);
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

bool draw(osg::Group& root, const char* path) {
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
    aim(camera, 0);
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
        std::fputs("usage: osg OBJECTS [PICTURE]\n", stderr);
        return 2;
    }
    std::ifstream file(arguments[1], std::ios::binary);
    Cubes cubes;
    for (auto& model : cubes) {
        osg::Vec3 color;
        if (!read(file, color)) {
            std::fprintf(stderr, "%s is missing or cut off\n", arguments[1]);
            return 1;
        }
        model = cube(color);
    }
    std::vector<Object> objects;
    for (Object object{}; read(file, object);) {
        objects.push_back(object);
    }
    const osg::ref_ptr<osg::Group> root = tree(objects, cubes);
    // Each cube has thousands of parents, and searches them all whenever one is freed. So the tree is never freed.
    root->ref();
    if (count > 2) {
        return draw(*root, arguments[2]) ? 0 : 1;
    }
    time_cull(*root);
}
